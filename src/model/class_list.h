#pragma once

#include "model/roster.h"

namespace muster {

inline constexpr std::size_t class_list_limit = 4U << 20;

/// The people of a CSV file, as a spreadsheet or a course system saves it. Someone without a user name gets
/// the start of their email address. Throws an input Error that names the line.
std::vector<Newcomer> parse_class_list(std::string_view text);

}  // namespace muster
