#pragma once

#include <map>

#include "jobscript/draft.h"

namespace muster::jobscript {

/// The names of an HTCondor submit file, whose case does not matter, and what $(...) makes of them.
class Macros {
 public:
  struct Macro {
    Said said;
    bool used = false;
  };

  /// Which job a value is for.
  struct Position {
    int process = 0;
    int step = 0;
    int item = 0;
    bool is_array = false;
  };

  /// A value that mentions its own name gets the one before.
  void define(std::string_view name, Said said);

  /// Throws an input Error for a name that nothing defines, and once all results together are too long.
  Pattern expand(std::string_view text) { return expand(text, 0, false); }

  /// Counts other work against the same limit.
  void charge(std::size_t bytes);

  std::map<std::string, Macro> all;
  Position position;
  bool differs_by_step = false;  ///< set when a result holds for this job only, and not for all of its item

 private:
  Pattern expand(std::string_view text, int depth, bool in_digits);
  Pattern value_of(std::string_view reference, int depth, bool in_digits);
  Pattern call(std::string_view function, std::string_view argument, int depth);

  std::size_t spent_ = 0;
};

/// Sums and products of whole numbers: "2 * 1024 + 1".
std::optional<std::int64_t> arithmetic(std::string_view text);

/// The words of `arguments` or `environment`, in the syntax that double quotes around all of it select.
Strings quoted_words(std::string_view text);

}  // namespace muster::jobscript
