#include "jobscript/pbs_resources.h"

#include <fmt/format.h>

#include <algorithm>

#include "jobscript/options.h"

namespace muster::jobscript {
namespace {

Bytes pbs_size(std::string_view text) {
  constexpr int word = 8;
  const bool words = lower(text).ends_with('w');
  const auto size = size_times(size_of(text.substr(0, text.size() - (words ? 1 : 0)), 1), words ? word : 1);
  if (size > 0 && size < mebibyte)
    not_valid(text, "enough memory for any job, as a number alone is of bytes");
  return size;
}

Duration pbs_time(std::string_view text) {
  std::vector<Duration> units{24h, 1h, 1min, 1s};
  const auto [whole, fraction] = cut(text, '.');
  units.erase(units.begin(), units.end() - std::min(std::ssize(split(whole, ":")), std::ssize(units)));
  return time_of(fraction.empty() || is_digits(fraction) ? whole : text, units, "[[hours:]minutes:]seconds");
}

}  // namespace

void PbsResources::add(std::string_view list) {
  for (const auto& item : pieces(list, ",")) {
    const auto [name, value] = cut(item, '=');
    asked_[lower(name)].push_back({{draft_.source.line, "-l " + item}, std::string(value)});
  }
}

void PbsResources::with(const std::string& name, const std::function<void(const std::string&)>& read) {
  const auto entry = asked_.extract(name);
  if (entry.empty()) return;
  const auto& all = entry.mapped();
  const auto& holds = pro_ && all.back().source.line > 0 ? all.front() : all.back();
  for (const auto& said : all) {
    if (said.text != holds.text && holds.source.line > 0)
      draft_.at(said.source,
                [&] { draft_.note(fmt::format("ignored, as line {} holds", holds.source.line)); });
  }
  draft_.at(holds.source, [&] { read(holds.text); });
}

PbsResources::Chunks PbsResources::read_nodes(std::string_view text) {
  Chunks nodes;
  const auto parts = split(text, ":");
  for (const auto& part : parts) {
    const auto [name, value] = cut(part, '=');
    const bool first = &part == parts.data();
    if (name == "ppn") {
      nodes.cpus = nodes.processes = count_of(value);
    } else if (among(name, "gpus ngpus")) {
      nodes.gpus = count_of(value, 0);
    } else if (name == "mem") {
      nodes.memory = pbs_size(value);
    } else if (among(name, "walltime vmem pmem ncpus cpp")) {
      throw input_error(fmt::format("{} is not a property of nodes", name), "Put a comma before it.");
    } else if (contains(part, "=") && among(lower(name), "ppn gpu gpus ngpus mem")) {
      throw input_error(fmt::format("{} is not a property of nodes", in_quotes(name)),
                        "Write ppn, gpus or mem.");
    } else if (first && (part.empty() || std::isalpha(static_cast<unsigned char>(part[0])) == 0 ||
                         std::ranges::none_of(part, [](unsigned char c) { return std::islower(c) != 0; }))) {
      nodes.count = count_of(part);
    } else if (first && !draft_.has_feature(std::string(part))) {
      draft_.note(fmt::format("{} is taken as any one node", in_quotes(part)));
    } else {
      draft_.want(std::string(part));
    }
  }
  return nodes;
}

PbsResources::Chunks PbsResources::read_chunks(std::string_view text) {
  Chunks chunks;
  const auto parts = split(text, ":");
  for (const auto& part : parts) {
    const auto [name, value] = cut(part, '=');
    if (&part == parts.data() && !contains(part, "=")) {
      chunks.count = count_of(part);
    } else if (name == "ncpus") {
      chunks.cpus = count_of(value);
    } else if (name == "mpiprocs") {
      chunks.processes = count_of(value, 0);
    } else if (name == "ompthreads") {
      chunks.threads = count_of(value);
    } else if (among(name, "ngpus gpus")) {
      chunks.gpus = count_of(value, 0);
    } else if (name == "mem" || (name == "vmem" && chunks.memory == 0)) {
      chunks.memory = pbs_size(value);
    } else if (name == "arch") {
      draft_.want_arch(std::string(value));
    } else if (among(name, "walltime ppn place") ||
               !suggest(name, {"ncpus", "mpiprocs"}).starts_with("Choose")) {
      throw input_error(fmt::format("{} is not a resource of a chunk", in_quotes(name)),
                        "A chunk has ncpus, mpiprocs, ompthreads, ngpus and mem. A comma ends the select.");
    } else if (draft_.has_feature(std::string(value))) {
      draft_.want(std::string(value));
    } else {
      draft_.set_aside(fmt::format("{} is another site's resource", in_quotes(part)));
    }
  }
  return chunks;
}

void PbsResources::place_chunks() {
  auto& request = draft_.request;
  auto& needs = request.needs;
  const auto placed = [&](const char* how) { return std::ranges::contains(placement_, how); };
  Chunks all{.count = 0}, most{.count = 0};
  for (const auto& chunks : chunks_) {
    const int cpus = chunks.cpus > 0 ? chunks.cpus : std::max(chunks.processes, 1);
    const int processes = std::max(chunks.processes, 1);
    request.layout.push_back({chunks.count, processes});
    all.count = times(all.count + chunks.count, 1);
    all.cpus = times(all.cpus + times(chunks.count, cpus), 1);
    all.processes = times(all.processes + times(chunks.count, processes), 1);
    all.memory = size_times(all.memory + size_times(chunks.memory, chunks.count), 1);
    if (chunks.gpus) all.gpus = times(all.gpus.value_or(0) + times(chunks.count, *chunks.gpus), 1);
    most = {0, std::max(most.cpus, cpus),        std::max(most.processes, processes),
            0, std::max(most.gpus, chunks.gpus), std::max(most.memory, chunks.memory)};
  }
  const bool says_cpus = std::ranges::any_of(chunks_, [](const Chunks& chunks) { return chunks.cpus > 0; });
  if (says_cpus) request.totals.cpus = all.cpus;
  request.totals.gpus = all.gpus;
  if (all.memory > 0) request.totals.memory = all.memory;
  needs.gpus = all.gpus.value_or(0);

  const bool loose = pro_ && says_cpus && all.count > 1 && most.cpus == 1 && most.processes == 1 &&
                     !placed("scatter") && !placed("vscatter") && !placed("pack");
  if (loose) {
    request.layout.clear();
    needs.processes = all.count;
    needs.memory_a_cpu = most.memory;
    if (size_times(most.memory, all.count) != all.memory)
      draft_.note("the chunks differ, and each gets as much as the largest");
    return;
  }
  if (placed("pack")) {
    all.count = 1;
    most = all;
    request.layout = {{1, all.processes}};
  }
  // NOLINTBEGIN(clang-analyzer-core.DivideZero): there is a chunk, and each has a CPU and a process
  const bool even =
      times(most.cpus, all.count) == all.cpus && times(most.processes, all.count) == all.processes;
  if (!even || size_times(most.memory, all.count) != all.memory)
    draft_.note("the nodes differ, and each gets as much as the largest");
  const bool divides = most.cpus % most.processes == 0;
  if (even && divides) request.layout.clear();
  request.totals.nodes = needs.nodes = needs.max_nodes = all.count;
  needs.processes_a_node = divides ? most.processes : most.cpus;
  needs.cpus_a_process = most.cpus / needs.processes_a_node;
  // NOLINTEND(clang-analyzer-core.DivideZero)
  needs.processes = times(all.count, needs.processes_a_node);
  needs.memory_a_node = most.memory;
  needs.gpus_a_node = most.gpus.value_or(0);
  needs.gpus = times(all.count, needs.gpus_a_node);
}

void PbsResources::read_shape() {
  auto& needs = draft_.request.needs;
  auto& totals = draft_.request.totals;
  with("place", [&](const auto& value) {
    placement_ = pieces(value, ":");
    for (const auto& how : placement_) {
      needs.whole_nodes |= among(how, "excl exclhost");
      if (how.starts_with("group=")) {
        draft_.set_aside("its group is another site's");
      } else if (!among(how, "free pack scatter vscatter excl exclhost shared")) {
        not_valid(how, "free, pack, scatter, excl or shared");
      }
    }
  });
  const auto shape = [&](const char* name, const std::function<void(const std::string&)>& read) {
    with(name, [&](const auto& value) {
      if (!chunks_.empty()) throw input_error("select and nodes exclude one another", "Keep one.");
      read(value);
      place_chunks();
    });
  };
  shape("select", [&](const auto& value) {
    for (const auto part : split(value, "+")) chunks_.push_back(read_chunks(part));
    const auto& first = chunks_.front();
    const auto threads = std::to_string(first.threads > 0 ? first.threads : std::max(first.cpus, 1));
    draft_.add_variables({{"NCPUS", threads}, {"OMP_NUM_THREADS", threads}});
  });
  shape("nodes", [&](const auto& value) {
    for (const auto part : split(value, "+")) chunks_.push_back(read_nodes(part));
    // Some sites' scripts say "nodes=2,ppn=8", or "nodes=1,ncpus=8".
    for (const auto* name : {"ppn", "ncpus"}) {
      if (!asked_.contains(name) || chunks_.size() > 1 || chunks_[0].cpus > 0) continue;
      const int cpus = count_of(asked_.extract(name).mapped().back().text);
      chunks_[0].cpus = chunks_[0].processes =
          static_cast<int>(divided_up(cpus, name == std::string_view("ppn") ? 1 : chunks_[0].count));
    }
  });
  for (const std::string_view name : {"procs", "mppwidth", "ncpus", "ppn"}) {
    with(std::string(name), [&](const auto& value) {
      const int cpus = count_of(value);
      if (totals.cpus == cpus) return;
      if (!chunks_.empty() || totals.cpus)
        throw input_error("the script asks for its CPUs in two ways that differ", "Keep one.");
      totals.cpus = needs.processes = cpus;
      if (among(name, "ncpus ppn")) needs.nodes = needs.max_nodes = 1;
      if (name == "ncpus") draft_.add_variables({{"NCPUS", value}, {"PBS_NCPUS", value}});
    });
  }
  for (const auto* name : {"ngpus", "gpus"}) {
    with(name, [&](const auto& value) {
      const int gpus = count_of(value, 0);
      if (totals.gpus && totals.gpus != gpus)
        throw input_error("the script asks for its GPUs in two ways that differ", "Keep one.");
      totals.gpus = needs.gpus = gpus;
    });
  }
}

void PbsResources::read_memory() {
  auto& needs = draft_.request.needs;
  auto& total = draft_.request.totals.memory;
  for (const std::string_view name : {"mem", "pmem", "vmem", "pvmem"}) {
    with(std::string(name), [&](const auto& value) {
      const auto size = pbs_size(value);
      if (total) return draft_.set_aside("another directive gives the memory");
      if (size == 0) return;
      total = size_times(size, name.starts_with('p') ? needs.processes : 1);
      if (needs.nodes) {
        needs.memory_a_node = divided_up(*total, *needs.nodes);
      } else {
        needs.memory_a_cpu = divided_up(*total, needs.processes);
      }
    });
  }
}

void PbsResources::read_others() {
  for (const auto* name : {"max_walltime", "walltime"})
    with(name, [&](const auto& value) { draft_.set_time_limit(pbs_time(value)); });
  with("arch", [&](const auto& value) { draft_.want_arch(value); });
  with("feature", [&](const auto& value) {
    for (const auto& word : pieces(value, ":")) draft_.want(word);
  });
  with("naccesspolicy",
       [&](const auto& value) { draft_.request.needs.whole_nodes |= lower(value) == "singlejob"; });
  with("wd", [&](const auto& value) {
    if (value.empty() || yes_or_no(value)) draft_.invocation().folder = Invocation().folder;
  });
  while (!asked_.empty()) {
    const auto name = asked_.begin()->first;
    with(name, [&](const auto& /*value*/) {
      if (among(name, "prologue epilogue depend"))
        Draft::cannot_honour("nothing runs around a job, and -W is what says what it waits for");
      const auto hint = suggest(name, name == "node" ? Strings{"nodes"} : Strings{"walltime", "select"});
      if (hint.starts_with("Did")) throw input_error("there is no such resource", hint);
      draft_.set_aside(among(name, "cput pcput file") ? not_enforced : "it is another site's resource");
    });
  }
}

void PbsResources::settle(bool pro) {
  pro_ = pro;
  read_shape();
  read_memory();
  read_others();
}

}  // namespace muster::jobscript
