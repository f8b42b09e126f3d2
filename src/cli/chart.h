#pragma once

#include <string>
#include <vector>

#include "base/text.h"

namespace muster::cli {

/// Bars from zero, on one scale.
struct Chart {
  struct Bar {
    std::string label;
    double value;
    std::string shown;  ///< the value in words
  };

  std::string title;
  std::vector<Bar> bars{};
};

void print_chart(const Chart& chart);

/// One below the other. Their words must hold nothing that XML would read as markup.
std::string svg_of(const std::vector<Chart>& charts);

}  // namespace muster::cli
