#include "policy/demand.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>
#include <type_traits>

namespace muster::policy {
namespace {

/// The timeout of ParallelCluster and Cluster in the Cloud. Their nodes take about twice as long to start, so
/// the mean wait is no longer than theirs if just under twice as many jobs wait as with that timeout.
constexpr Duration yardstick = 10min;
constexpr double allowance = 1.9;
/// The past counts half after this many jobs. Not after a time, so that a holiday forgets nothing.
constexpr double half_life = 4000;
/// The share of its debt that a plan sets out to repay within the jobs that are remembered.
constexpr double repayment = 0.5;
constexpr std::int64_t jobs_a_plan = 64;

double in_seconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }

}  // namespace

void Demand::Shelf::count_cost(const Run& run, Time now) {
  const auto from = in_seconds(run.counted - run.since), to = in_seconds(now - run.since);
  for (std::size_t span = 0; span < spans && steps[span] < to; ++span) {
    const auto seconds = std::min<double>(to, steps[span + 1]) - std::max<double>(from, steps[span]);
    if (seconds > 0) rows[run.pace].cost[span] += seconds * static_cast<double>(run.nodes);
  }
}

void Demand::Shelf::put(const Run& run) {
  nodes += run.nodes;
  if (runs.empty() || run.since >= runs.back().since + 1s) return runs.push_back(run);
  auto& newest = runs.back();
  count_cost(newest, run.counted);
  newest.counted = run.counted;
  newest.nodes += run.nodes;
}

Demand::Run Demand::Shelf::remove(bool oldest, std::int64_t at_most, Time now) {
  auto& source = oldest ? runs.front() : runs.back();
  auto part = source;
  part.nodes = std::min(part.nodes, at_most);
  count_cost(part, now);
  part.counted = now;
  nodes -= part.nodes;
  source.nodes -= part.nodes;
  if (source.nodes == 0) oldest ? runs.pop_front() : runs.pop_back();
  return part;
}

double Demand::arrivals(Time now) const {
  return arrivals_ * std::exp(-in_seconds(std::max(now - last_arrival_, 0ms)) / in_seconds(yardstick));
}

void Demand::expire(Time now) {
  for (auto& shelf : shelves_) {
    while (shelf.nodes > 0 && shelf.runs.front().since + longest <= now) shelf.remove(true, shelf.nodes, now);
  }
}

void Demand::freed(std::int64_t nodes, Time now) {
  expire(now);
  if (shelves_.empty()) shelves_.emplace_back();
  const std::size_t pace = std::ranges::lower_bound(pace_bounds, arrivals(now)) - pace_bounds.begin();
  shelves_[0].put({nodes, pace, now, now});
  std::int64_t above = 0;
  for (std::size_t level = 0; level < shelves_.size(); above += shelves_[level++].nodes) {
    const auto room = (std::int64_t{1} << level) - above;
    if (shelves_[level].nodes > room && level + 1 == shelves_.size()) shelves_.emplace_back();
    for (auto& shelf = shelves_[level]; shelf.nodes > room;)
      shelves_[level + 1].put(shelf.remove(true, shelf.nodes - room, now));
  }
}

void Demand::taken(std::int64_t nodes, bool waited, Duration boot, Time now) {
  expire(now);
  arrivals_ = arrivals(now) + 1;
  last_arrival_ = now;
  auto missing = nodes;
  bool yardstick_waits = true;
  for (auto& shelf : shelves_) {
    while (missing > 0 && shelf.nodes > 0) {
      const auto run = shelf.remove(false, missing, now);
      missing -= run.nodes;
      // A job that lacks one node waits as long as one that lacks all, and its other nodes wait with it.
      if (missing > 0) continue;
      const auto age = std::clamp(now - run.since, 0ms, longest - 1ms);
      const auto span = std::ranges::upper_bound(steps, age / 1s) - steps.begin() - 1;
      shelf.rows[run.pace].hits[span] += 1;
      shelf.rows[run.pace].cost[span] -= static_cast<double>(nodes) * in_seconds(boot);
      yardstick_waits = age >= yardstick;
    }
  }
  debt_ += (waited ? 1 : 0) - (yardstick_waits ? allowance : 0);
  debt_ = std::clamp(debt_, -half_life / 2, half_life);
  remembered_jobs_ += 1;
  jobs_ += 1;
  if (jobs_ - planned_at_ >= std::min(jobs_a_plan, jobs_ / 16)) replan(boot);
}

/// A node is of use only together with those above it, so a deeper shelf never gets a longer limit.
double Demand::plan(double price) {
  double hits = 0;
  // For each shelf, its best step given that of the shelf above.
  std::vector<std::array<std::size_t, steps.size()>> choice(shelves_.size());
  for (std::size_t pace = 0; pace < paces; ++pace) {
    // The most that the shelves from here down gain if none goes beyond that step.
    std::array<double, steps.size()> best{};
    for (auto level = shelves_.size(); level-- > 0;) {
      const auto& row = shelves_[level].rows[pace];
      double gain = 0;
      for (std::size_t step = 1; step < steps.size(); ++step) {
        gain += price * row.hits[step - 1] - row.cost[step - 1];
        choice[level][step] = gain + best[step] > best[step - 1] ? step : choice[level][step - 1];
        best[step] = std::max(gain + best[step], best[step - 1]);
      }
    }
    for (std::size_t level = 0, step = spans; level < shelves_.size(); ++level) {
      auto& row = shelves_[level].rows[pace];
      row.step = step = choice[level][step];
      hits = std::accumulate(row.hits.begin(), row.hits.begin() + step, hits);
    }
  }
  return hits;
}

/// Finds the lowest price of a wait at which few enough of the remembered jobs would have waited. The future
/// is never quite like the past, and the debt makes up for that.
void Demand::replan(Duration boot) {
  const auto fade = std::exp2(-static_cast<double>(jobs_ - planned_at_) / half_life);
  planned_at_ = jobs_;
  remembered_jobs_ *= fade;
  double yardstick_hits = 0;
  for (auto& shelf : shelves_) {
    for (auto& row : shelf.rows) {
      for (std::size_t span = 0; span < spans; ++span) {
        row.cost[span] *= fade;
        row.hits[span] *= fade;
        if (1s * steps[span] < yardstick) yardstick_hits += row.hits[span];
      }
    }
  }
  const auto allowed = allowance * (remembered_jobs_ - yardstick_hits) - repayment * debt_;
  // Never more than the yardstick's, less a trifle for sums that are taken in another order.
  const auto needed = std::min(remembered_jobs_ - allowed, yardstick_hits - 1e-6);

  // A job's second of waiting is worth at least a second of one node.
  double low = std::max(in_seconds(boot), 1.0), high = 1e12;
  if (plan(low) >= needed) return;
  while (high > 1.1 * low) {
    const auto price = std::sqrt(low * high);
    (plan(price) >= needed ? high : low) = price;
  }
  plan(high);
}

Demand::Band Demand::band(std::int64_t depth) const {
  std::int64_t above = 0;
  for (const auto& shelf : shelves_) {
    if (depth >= above + shelf.nodes) {
      above += shelf.nodes;
      continue;
    }
    auto run = shelf.runs.rbegin();
    for (; depth >= above + run->nodes; ++run) above += run->nodes;
    return {above, 1s * steps[shelf.rows[run->pace].step]};
  }
  return {above, 0s};
}

Duration Demand::longest_limit() const {
  return shelves_.empty() ? 0s : 1s * steps[std::ranges::max(shelves_[0].rows, {}, &Row::step).step];
}

void Demand::each_number(auto& self, auto visit, auto visit_size) {
  const auto all = [&](auto&... numbers) { (visit(numbers), ...); };
  all(self.jobs_, self.planned_at_, self.remembered_jobs_, self.debt_, self.arrivals_, self.last_arrival_);
  visit_size(self.shelves_);
  for (auto& shelf : self.shelves_) {
    visit_size(shelf.runs);
    for (auto& run : shelf.runs) all(run.nodes, run.pace, run.since, run.counted);
    for (auto& row : shelf.rows) {
      visit(row.step);
      for (std::size_t span = 0; span < spans; ++span) all(row.cost[span], row.hits[span]);
    }
  }
}

std::string Demand::text() const {
  std::string text;
  const auto write = [&](auto number) {
    std::array<char, 32> digits{};
    if constexpr (std::is_same_v<decltype(number), Time>) {
      text.append(digits.data(),
                  std::to_chars(digits.begin(), digits.end(), number.time_since_epoch().count()).ptr);
    } else {
      text.append(digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr);
    }
    text += ' ';
  };
  each_number(*this, write, [&](const auto& list) { write(list.size()); });
  return text;
}

Demand::Demand(std::string_view text) {
  bool sound = true;
  const auto read_plain = [&](auto& number) {
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
    sound = sound && error == std::errc{} && end != text.end();
    text = sound ? text.substr(end - text.begin() + 1) : "";
  };
  const auto read = [&]<class Number>(Number& number) {
    if constexpr (std::is_same_v<Number, Time>) {
      Duration::rep count = 0;
      read_plain(count);
      number = Time(Duration(count));
    } else {
      read_plain(number);
    }
  };
  each_number(*this, read, [&](auto& list) {
    std::size_t size = 0;
    read(size);
    list.resize(std::min(size, text.size()));
  });
  sound &= text.empty() && shelves_.size() < 62;
  for (auto& shelf : shelves_) {
    for (const auto& run : shelf.runs) {
      shelf.nodes += run.nodes;
      sound &= run.nodes > 0 && run.pace < paces;
    }
    for (const auto& row : shelf.rows) sound &= row.step <= spans;
  }
  if (!sound) *this = {};
}

}  // namespace muster::policy
