#include <fmt/format.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <algorithm>
#include <cstdlib>
#include <random>

#include "jobscript/qsub.h"
#include "schedulers/slurm/submit_script.h"

namespace muster::jobscript {
namespace {

int between(int least, int most) { return *rc::gen::resize(100, rc::gen::inRange(least, most + 1)); }

JobRequest parsed(const std::string& text) { return read(plain_text(text, "job"), {}); }

TEST(JobScriptProperty, OneJobWrittenInEachDialectIsReadTheSame) {
  EXPECT_TRUE(rc::check([] {
    const int nodes = between(1, 500), cpus = between(2, 192), mib = between(1, 9000),
              minutes = between(1, 20'000);
    const int first = between(1, 50), step = between(1, 9), tasks = between(1, 999);
    const auto range =
        fmt::format("{}-{}:{}", first, first + (tasks - 1) * step + between(0, step - 1), step);
    const auto clock = fmt::format("{}:{:02}", minutes / 60, minutes % 60);
    const std::vector<Strings> scripts{
        {fmt::format("#SBATCH -N{} --ntasks-per-node {}", nodes, cpus),
         fmt::format("#SBATCH --mem-per-cpu={}", mib), "#SBATCH -t " + clock + ":00", "#SBATCH -a " + range},
        {fmt::format("#PBS -l nodes={}:ppn={}", nodes, cpus), fmt::format("#PBS -l pmem={}kb", mib * 1024),
         fmt::format("#PBS -l walltime={}", minutes * 60), "#PBS -t " + range},
        {fmt::format("#PBS -l select={}:ncpus={}:mem={}mb", nodes, cpus, mib * cpus),
         "#PBS -l walltime=" + clock + ":00", "#PBS -J " + range},
        {fmt::format("#$ -pe mpi {}", nodes * cpus), fmt::format("#$ -l h_vmem={}M", mib),
         "#$ -l h_rt=" + clock + ":0", "#$ -t " + range},
        {fmt::format("#BSUB -n {}", nodes * cpus),
         fmt::format("#BSUB -R 'span[ptile={}] rusage[mem={}MB/host]'", cpus, mib * cpus),
         "#BSUB -o out -W " + clock, "#BSUB -J a[" + range + "]"},
        {fmt::format("request_cpus = {} * {}", nodes, cpus),
         fmt::format("request_memory = {}", std::int64_t{mib} * cpus * nodes),
         fmt::format("allowed_execute_duration = {}", minutes * 60), "executable = x"}};
    for (auto rows : scripts) {
      std::ranges::shuffle(rows, std::mt19937(between(0, 99)));
      rows.push_back(rows[0][0] == '#' ? "true" : fmt::format("queue {}", tasks));
      const auto* gap = *rc::gen::element<const char*>("\n", "\r\n", "  \n\n# a comment\n");
      const auto request =
          parsed(fmt::format("{}{}", between(0, 1) == 1 ? "\xEF\xBB\xBF" : "", fmt::join(rows, gap)));
      RC_ASSERT(request.totals.cpus == nodes * cpus);
      RC_ASSERT(request.totals.memory == mib * mebibyte * cpus * nodes);
      RC_ASSERT(request.totals.nodes.value_or(nodes) == nodes);
      RC_ASSERT(request.time_limit == std::chrono::minutes(minutes));
      RC_ASSERT(request.tasks == tasks);
      RC_ASSERT(request.notes.empty());
    }
  }));
}

TEST(JobScriptProperty, AnyQuotedArgumentOfASubmitFileArrivesWhole) {
  EXPECT_TRUE(rc::check([] {
    const auto words = *rc::gen::container<Strings>(
        rc::gen::container<std::string>(rc::gen::elementOf(std::string("a '\"#=,;\\("))));
    std::string line;
    for (const auto& word : words) {
      line += " '";
      for (const char c : word) line.append(c == '\'' || c == '"' ? 2 : 1, c);
      line += "'";
    }
    const auto command =
        parsed("executable = /x\narguments = \"" + line + "\"\nqueue").invocations[0].command;
    RC_ASSERT(Strings(command.begin() + 1, command.end()) == words);
  }));
}

// NOLINTBEGIN(bugprone-suspicious-missing-comma): each is a script of several lines
const Strings seeds{
    "#!/bin/bash -l\n#SBATCH -N 2-4 -n 8 --ntasks-per-node=4 -c 2 --mem=4G -t 1-2:03:04 -J 'a b' # c\n"
    "#SBATCH --gres=gpu:v100:2,tmp:1 -C 'big&[a|b]' -p big,x -a 1-9:2,20%3 -o %x.%A_%a -d "
    "afterok:1+2?after:3\n"
    "#SBATCH -G 2 --cpus-per-gpu 2 --mail-type=END -w big-[1-2] -D sub -O\ncat <<'E'\n#PBS -l x\nE\n",
    "#PBS -l nodes=2:ppn=4:gpus=1:ib+n1:ppn=2,walltime=1:00:00.5 \\\n -l pmem=1gb -t 0-5%2 -j eo -k o -a "
    "12241200.30\n"
    "#PBS -W depend=afterok:1[2].h:3,afterany:4 -v \"A='1,2',B\" -o h:~/$PBS_JOBID -d d -F 'a b' -S "
    "/bin/sh@h\ntrue\n",
    "#PBS -l select=2:ncpus=4:mpiprocs=3:mem=1gb:ngpus=1+1:ncpus=2:arch=x86_64 -l place=scatter:excl\n"
    "#PBS -J 1-9:2 -e ^array_index^ -m abe -M a@b -r n\n",
    "#$ -cwd -pe mpi 4-8 -l h_rt=1::1,h_vmem=2g,gpu=1,arch=lx-amd64 -t 1-10:3 -tc 2\nmpirun x\n"
    "#$ -o $HOME/$JOB_NAME.$TASK_ID -hold_jid 1,a* -soft -q big -i in -S /bin/csh -j y\n",
    "#BSUB -n 8,9 -R 'select[mem>1 && big] span[ptile=4] rusage[mem=4/task:ngpus_x=1] affinity[core(2)]' -M "
    "99\n"
    "# BSUB -J \"a[1-9:2,20]%4\" -oo %J.%I -W 1:30/h -gpu num=2:mode=x -w 'done(a[*]) && 7[1]' -b 1:2:3:4 "
    "-env all,A=1\n",
    "executable = $(p:x)\nn = $(Process) * 2 + 1\narguments = \"$INT(n,%03d) '$Fnx(a)' $(Step)\"\noutput = "
    "$ENV(HOME)/$(Cluster).$(b)\n"
    "environment = A=1;B=$(Process)\ntransfer_input_files = $(a), \\\n d/\ntransfer_output_remaps = "
    "\"a=b\"\n+X = 1\n"
    "request_memory = 2GB\nrequirements = Arch == \"X86_64\"\nqueue 2 a,b from (\n1 2\n3,4\n)\nqueue a in (x "
    "y)\n"
    "queue a matching files *\n"};
// NOLINTEND(bugprone-suspicious-missing-comma)

std::string mutated(std::mt19937& random) {
  const auto below = [&](std::size_t limit) { return random() % limit; };
  static const Strings inserts{"0",    "-1", "9999999", "99999999999999999999", "$(", "\\\n", "\n", "\r",
                               "\xff", "<<", "1e308"};
  constexpr std::string_view marks = " \"'#$%(),-.:=[]*+/|&\\";
  auto text = seeds[below(seeds.size())];
  for (auto edits = 1 + below(4); edits > 0 && !text.empty(); --edits) {
    const auto at = below(text.size());
    const auto& other = seeds[below(seeds.size())];
    switch (below(5)) {
      case 0: text.erase(at, 1 + below(12)); break;
      case 1: text[at] = marks[below(marks.size())]; break;
      case 2: text.insert(at, inserts[below(inserts.size())]); break;
      case 3: text.insert(at, other.substr(below(other.size()), below(40))); break;
      default: text[at] = static_cast<char>('0' + below(10));
    }
  }
  return text;
}

void check_sound(const JobRequest& request, const std::string& script) {
  const auto& needs = request.needs;
  ASSERT_TRUE(needs.processes >= needs.nodes.value_or(1) && needs.cpus_a_process >= 1 &&
              needs.nodes <= needs.max_nodes);
  ASSERT_TRUE(request.tasks >= 1 && request.tasks <= task_limit && needs.at_once >= 1);
  ASSERT_TRUE(request.totals.memory.value_or(0) >= 0 && request.time_limit.value_or(1s) > 0s);
  ASSERT_LE(request.totals.cpus.value_or(1), std::int64_t{needs.processes} * needs.cpus_a_process);
  ASSERT_EQ(slurm::submit_script({.script = script, .request = request}).find('\0'), std::string::npos);
}

/// FUZZ_RUNS makes it longer, and FUZZ_SEED another.
TEST(JobScriptFuzz, AMutatedScriptIsReadSoundlyOrRefusedAsBadInput) {
  const auto setting_of = [](const char* name, int usual) {
    const char* given = std::getenv(name);
    return parse_integer(given == nullptr ? "" : given).value_or(usual);
  };
  std::mt19937 random(setting_of("FUZZ_SEED", 1));
  const Setting setting{.choices = {{"big"}, {"big"}},
                        .look_up = [](Lookup, const std::string&) { return "p q\nr"; }};
  for (const auto& seed : seeds) read(seed, setting);
  const auto runs = setting_of("FUZZ_RUNS", 3000);
  std::int64_t accepted = 0;
  for (auto run = runs; run > 0 && !HasFailure(); --run) {
    const auto text = mutated(random);
    SCOPED_TRACE(text);
    try {
      const auto script = plain_text(text, "job");
      if (run % 8 == 0) {
        const auto words = split_words(split(script, "\n")[0]);
        const auto job =
            Qsub({words.begin() + (words.empty() ? 0 : 1), words.end()}).read("true", setting.choices);
        check_sound(job.request, job.script);
      } else {
        check_sound(read(script, setting), script);
      }
      accepted += 1;
    } catch (const Error& error) {
      ASSERT_EQ(error.kind(), Error::Kind::input);
    }
  }
  EXPECT_GT(accepted, runs / 10);
  EXPECT_LT(accepted, runs * 9 / 10);
}

}  // namespace
}  // namespace muster::jobscript
