#pragma once

#include "jobscript/jobscript.h"

namespace muster::jobscript {

/// What one of HTCondor's `queue` statements asks for.
struct Queue {
  int count = 1;  ///< jobs for each item
  Strings names{};
  std::vector<Strings> items{};  ///< a value for each name; one empty item if it has no list
};

/// `text` is what follows the word, with a list's further lines. Throws an input Error.
Queue read_queue(std::string_view text, const Setting& setting);

}  // namespace muster::jobscript
