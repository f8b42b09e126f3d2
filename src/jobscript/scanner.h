#pragma once

#include <initializer_list>

#include "model/job_request.h"

namespace muster::jobscript {

struct Line {
  /// How a line that looks like a directive is written.
  enum class Form { exact, indented, spaced, other_case };

  int number = 0;
  std::string_view text{};
  bool quoted = false;  ///< in a here-document, and so meant for some other job
  bool late = false;    ///< after the first command
  std::optional<Dialect> dialect{};
  Form form = Form::exact;
  std::string_view rest{};  ///< what follows the directive's prefix
};

/// The lines of a text, which must outlive this.
class Script {
 public:
  explicit Script(std::string_view text);

  /// Whichever of these has the most directives; of equals, the first.
  std::optional<Dialect> commonest(std::initializer_list<Dialect> among) const;

  /// What the kernel would run for its #! line; empty without one.
  Strings interpreter() const;

  /// Whether a line that is not a comment holds `word`.
  bool mentions(std::string_view word) const;

  std::vector<Line> lines;  ///< without those that are empty
};

/// "#SBATCH", or "" for HTCondor.
std::string_view prefix_of(Dialect dialect);

/// The words of a directive, without quotes, up to a comment. Throws an input Error if a quote is left open.
Strings directive_words(std::string_view text, Dialect dialect);

}  // namespace muster::jobscript
