#pragma once

#include "jobscript/draft.h"

namespace muster::jobscript {

void read_slurm(Draft& draft);
void read_pbs(Draft& draft);
void read_gridengine(Draft& draft);
void read_lsf(Draft& draft);
void read_htcondor(Draft& draft);

/// Whether it is HTCondor's, and not a script.
bool is_submit_file(const Script& script);

/// How many words follow this one on qsub's command line, if it is an option of that scheduler's.
std::optional<int> pbs_option_takes(std::string_view word);
std::optional<int> gridengine_option_takes(std::string_view word);

/// `options` are from a command line, and beat the script's.
JobRequest read_as(Dialect dialect, const Script& script, const Setting& setting, const Strings& options);

/// What PBS's job ids end with.
inline constexpr const char* pbs_server = ".head";

}  // namespace muster::jobscript
