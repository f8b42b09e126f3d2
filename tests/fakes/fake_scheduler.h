#pragma once

#include <deque>

#include "fakes/fake_provider.h"
#include "ports/scheduler.h"

namespace muster::fakes {

/// Slurm's power saving in outline, with one job to a node. A script is "sleep N" or "exit N", and the
/// options are "-N<nodes>" and "-p<group>".
class FakeScheduler : public Scheduler {
 public:
  struct Place {
    std::string recipe{};
    Slot slot{};
    Time since{};
    std::string machine{};  ///< that joined
    bool hung = false;      ///< it no longer answers, but runs on
    int job = -1;
  };

  struct Task {
    JobReport report{};
    int width = 1;
    std::string group{};
    Duration length{};
    int exit_code = 0;
    Time eligible{};
    Strings machines{};  ///< of its latest attempt
    int completions = 0;
    int crashes = 0;  ///< attempts that had begun when a machine failed under them
  };

  FakeScheduler(World& world, FakeProvider& provider) : world_(world), provider_(provider) {}

  std::string name_for(const std::string& /*label*/) const override { return "slurm"; }
  std::string submit_script(const Submission& /*submission*/) override { return "false"; }
  bool start(const std::vector<Group>& /*groups*/, std::int64_t /*last_key*/) override { return false; }
  void stop() override {}
  void erase() override { places.clear(); }
  Defined define(const std::vector<Group>& groups, bool choose) override;
  Slots slots() override;
  void drain(const Strings& nodes) override;
  void evict(const Strings& nodes) override;
  void reset(const Strings& nodes) override;
  std::string join_script(const std::string& node, const Group& /*group*/) override { return node; }
  std::string submit(const Submission& submission) override;
  void cancel(const std::string& label) override;
  std::vector<JobReport> queue() override;
  Endings endings(const std::string& cursor) override;
  void restart_after(const JobReport& job, Duration delay) override;

  Staging staging(const JobReport& job) override { return {.batch = job.batch}; }
  void staged(const JobReport& /*job*/) override {}
  void bar(const std::map<std::string, std::string>& /*users*/) override {}
  std::vector<Event> take_mail() override { return {}; }
  bool out_of_memory(const JobReport& /*job*/, std::string_view /*node_log*/) const override { return false; }
  void watch(std::function<void()> /*urgent*/, std::function<void()> /*activity*/) override {}

  void join(const std::string& node, const std::string& machine);

  /// Does what is due. True if anything changed.
  bool tick();

  std::map<std::string, Place> places;
  std::deque<Task> tasks;  ///< a job's key is its index plus one
  std::function<void(const Task&)> on_hasten = [](const auto&) {};

 private:
  /// Any call can fail or be the controller's last, and the scheduler moves on between any two.
  void call();
  bool working(const Place& place) const;
  void finish(Task& task, JobState outcome);
  void lose(Place& place);
  void place(Task& task);

  World& world_;
  FakeProvider& provider_;
  std::vector<JobReport> endings_;
  bool changed_ = false;
};

}  // namespace muster::fakes
