#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/text.h"

namespace muster::cli {

class Context;

/// What may stand in a place, for completion.
enum class Takes { nothing, text, file, cluster, provider, job, node, job_or_node, shell };

struct Option {
  std::string name;  ///< without dashes
  char letter;       ///< or 0
  Takes takes;
  std::string placeholder;
  std::string help;
};

struct Operand {
  std::string name;
  Takes takes;
  std::string help;
  bool required = true;
  bool many = false;
};

/// A command as data, from which its parser, its help and its completion are all made.
struct Command {
  std::string name;  ///< two words for a subcommand
  std::string summary;
  std::vector<Option> options{};
  std::vector<Operand> operands{};
  std::string details{};  ///< after the options in its help
  int (*run)(Context&) = nullptr;
  bool takes_rest = false;  ///< whether words may follow "--"
};

struct Arguments {
  const Command* command = nullptr;
  std::map<std::string, std::string> options{};  ///< those that were given
  Strings operands{};

  bool has(const std::string& name) const { return options.contains(name); }
  std::optional<std::string> value(const std::string& name) const {
    return has(name) ? std::optional(options.at(name)) : std::nullopt;
  }
  /// Of an option that takes several, with commas.
  Strings list(const std::string& name, const std::string& usual = "") const {
    return split_words(replaced(value(name).value_or(usual), ",", " "));
  }
};

/// In the order of the help.
const std::vector<Command>& commands();

/// Accepted by every command, before or after its name.
const std::vector<Option>& common_options();

/// Nothing if it printed the help or the version. Throws an input Error on bad usage.
std::optional<Arguments> parse(Strings words);

/// The words that could continue `typed`, whose last word is unfinished. A lone ":files" means any file.
Strings complete(const Strings& typed, Context& context);

}  // namespace muster::cli
