#pragma once

#include <functional>

#include "model/cluster.h"
#include "model/job_request.h"

/// Reads job scripts of every dialect. Pure: whatever it needs from outside is handed to it.
namespace muster::jobscript {

/// The words by which a script can choose among a cluster's machines. Any other is some other site's.
struct Choices {
  Strings groups{};
  Strings features{};
  bool any_type = false;  ///< a word that is shaped like a cloud's machine type counts too
};

Choices choices_in(const std::vector<Group>& groups);

/// Something that HTCondor's `queue` looks up in the submit folder.
enum class Lookup { lines_of, names, files, folders };
constexpr auto names(Lookup) { return "lines_of names files folders"; }

struct Setting {
  std::string file = "job";  ///< for messages, and the job's name unless it has one
  Strings arguments{};       ///< for the script; for HTCondor, NAME=VALUE
  Choices choices{};
  std::string lsf_unit{};  ///< what LSF_UNIT_FOR_LIMITS is, where the user has set it
  /// A file's text, or the names that match a wildcard, one a line. Nothing if that cannot be had.
  std::function<std::optional<std::string>(Lookup, const std::string&)> look_up{};
};

/// Without a byte order mark or carriage returns. Throws an input Error if it is empty, too large or not
/// text.
std::string plain_text(std::string_view bytes, const std::string& file);

/// `script` is plain_text. What cannot be read or honoured throws an input Error with the file and the line.
JobRequest read(std::string_view script, const Setting& setting);

/// "job.pbs:3: ...", for people.
Strings notes_in_words(const JobRequest& request, const std::string& file);

}  // namespace muster::jobscript
