#pragma once

#include "jobscript/draft.h"

namespace muster::jobscript {

/// What Torque's and PBS Pro's -l ask for, gathered until all is known.
class PbsResources {
 public:
  explicit PbsResources(Draft& draft) : draft_(draft) {}

  /// "nodes=2:ppn=8,walltime=1:00:00"
  void add(std::string_view list);

  /// Whether it was asked in PBS Pro's words.
  bool selects() const { return asked_.contains("select"); }

  /// Sets the request's shape and time limit, and the variables that follow from them. `pro` says which of
  /// two requests for one resource holds.
  void settle(bool pro);

 private:
  /// Like nodes in Torque, or like chunks in PBS Pro.
  struct Chunks {
    int count = 1;
    int cpus = 0;
    int processes = 0;
    int threads = 0;
    std::optional<int> gpus{};
    Bytes memory = 0;
  };

  void with(const std::string& name, const std::function<void(const std::string&)>& read);
  Chunks read_nodes(std::string_view text);
  Chunks read_chunks(std::string_view text);
  void read_shape();
  void place_chunks();
  void read_memory();
  void read_others();

  Draft& draft_;
  bool pro_ = false;
  std::map<std::string, std::vector<Said>> asked_;
  std::vector<Chunks> chunks_;
  Strings placement_;
};

}  // namespace muster::jobscript
