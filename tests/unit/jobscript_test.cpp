#include "jobscript/jobscript.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "jobscript/qsub.h"

namespace muster::jobscript {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr std::nullopt_t unsaid = std::nullopt;
constexpr auto gib = gibibyte;

JobRequest request_of(const std::string& text, const Setting& setting = {}) {
  return read(plain_text(text, "job"), setting);
}

std::string refusal_of(const std::string& text) {
  try {
    request_of(text);
  } catch (const Error& error) {
    return error.kind() == Error::Kind::input ? error.what() : "another kind of error";
  }
  return "accepted";
}

Strings shown_all(const std::vector<Pattern>& patterns) {
  Strings all;
  for (const auto& pattern : patterns) all.push_back(shown(pattern));
  return all;
}

const std::string condor = "executable = x\n";

TEST(JobScript, ANearMissIsRefusedAndNotSetAside) {
  for (const char* line :
       {"#SBATCH --gpus=2x", "#SBATCH --gres=gpu:1.5", "#PBS -l nodes=1:PPN=8", "#$ -l h_rt=0100"})
    EXPECT_THAT(refusal_of(line), HasSubstr("job:1")) << line;
  EXPECT_EQ(request_of(condor + "+RequestCpus = 8\nqueue").totals.cpus, 8);
  EXPECT_EQ(
      request_of(condor + "allowed_job_duration = 100\nallowed_execute_duration = 200\nqueue").time_limit,
      100s);
}

TEST(JobScript, TotalsAreWhatTheScriptSaysAndNoMore) {
  const std::vector<std::pair<std::string, Totals>> cases{
      {"true", {}},
      {"#SBATCH -n 8", {.cpus = 8}},
      {"#SBATCH -N2", {.nodes = 2}},
      {"#SBATCH -N2 --gpus-per-node=2 --gres=tmpfs:10G", {.nodes = 2, .gpus = 4}},
      {"#SBATCH --gpus=8 --gpus-per-node=4 --ntasks-per-node=4 --mem=10G", {unsaid, 8, 8, 20 * gib}},
      {"#$ -pe compute 512\nmpirun a", {.cpus = 512}},
      {"#PBS -l nodes=2:ppn=4\ntrue\n#SBATCH -N1\n#SBATCH -n1", {.nodes = 2, .cpus = 8}},
      {"#PBS -l select=1:ncpus=4:vmem=8gb", {1, 4, unsaid, 8 * gib}},
      {"#BSUB -n 4 -R 'affinity[core(2)*2]'", {.cpus = 16}},
      {"#SBATCH --nodes 2-4 --ntasks-per-node=3 -c 2 --mem=1g --gres=gpu:v100:2", {2, 12, 4, 2 * gib}},
      {"#SBATCH -n 6 --ntasks-per-node=4 --mem=1024", {unsaid, 6, unsaid, 2 * gib}},
      {"#SBATCH -n 4 --cpus-per-t=2 --mem-per-cpu=1GB --gpus-per-task=1", {unsaid, 8, 4, 8 * gib}},
      {"#SBATCH -G 2 --cpus-per-gpu=3 --mem-per-gpu=1G", {unsaid, 6, 2, 2 * gib}},
      {"#SBATCH --mem=0", {}},
      {"#PBS -lnodes=2:ppn=4:gpus=1:ib,pmem=1gb", {2, 8, 2, 8 * gib}},
      {"#PBS -l nodes=1:ppn=4+2:ppn=2 -l mem=3gb", {3, 8, unsaid, 3 * gib}},
      {"#PBS -l procs=5, vmem=128mw", {unsaid, 5, unsaid, gib}},
      {"#PBS -l select=2:ncpus=16:mpiprocs=3:mem=2gb:ngpus=1", {2, 32, 2, 4 * gib}},
      {"#PBS -l select=8:ncpus=1", {.cpus = 8}},
      {"#PBS -l select=3:ncpus=2 \\\n -l place=pack", {1, 6}},
      {"#$ -pe mpi 4\n#$ -l h_vmem=2G", {unsaid, 4, unsaid, 8 * gib}},
      {"#$ -pe smp 2-8 -l h_vmem=2g,gpu=1", {1, 2, 1, 4'000'000'000}},
      {"#$ -soft -l h_vmem=2G", {}},
      {"#BSUB -n 8 -R 'span[ptile=4] rusage[mem=1024]' -gpu num=2", {2, 8, 4, 2 * gib}},
      {"#BSUB -n4 -R rusage[mem=1GB/task] -R affinity[core(2)]", {unsaid, 8, unsaid, 4 * gib}},
      {"#BSUB -M 4194304", {.memory = 4 * gib}},
      {condor + "RequestCpus = 2\nn = 1024\nrequest_memory = 2 * $(N)\nrequest_GPUs=1\nqueue",
       {unsaid, 2, 1, 2 * gib}},
  };
  for (const auto& [text, totals] : cases) EXPECT_EQ(request_of(text).totals, totals) << text;
}

TEST(JobScript, TheSameTimeMeansSomethingElseInEachDialect) {
  const std::vector<std::pair<std::string, std::optional<Duration>>> cases{
      {"#SBATCH -t 90", 90min},
      {"#PBS -l walltime=90", 90s},
      {"#$ -l h_rt=90", 90s},
      {"#BSUB -W 90", 90min},
      {"#SBATCH -t 10:30", 11min},
      {"#PBS -l walltime=10:30", 630s},
      {"#BSUB -W 10:30", 630min},
      {"#$ -l h_rt=1::1", 3601s},
      {"#SBATCH --time=2-12", 60h},
      {"#SBATCH -t 1-1:30", 25h + 30min},
      {"#SBATCH -t 0", unsaid},
      {"#$ -l h_rt=60,s_rt=50", 60s},
      {"#$ -l h_cpu=60", unsaid},
      {"#PBS -l walltime=1\n#PBS -l walltime=2", 2s},
      {"#PBS -l walltime=1,select=1\n#PBS -l walltime=2", 1s}};
  for (const auto& [text, limit] : cases) EXPECT_EQ(request_of(text).time_limit, limit) << text;
}

TEST(JobScript, ArraysAreCounted) {
  const std::vector<std::tuple<std::string, int, int>> cases{
      {"#SBATCH --array=0,6,16-32:4%2", 7, 2},
      {"#SBATCH -a 1-5,3", 5, 5},
      {"#PBS -t 5", 1, 1},
      {"#PBS -J 0-9:3", 4, 4},
      {"#$ -t 1-10:2 -tc 3", 5, 3},
      {"#BSUB -J a[1-9:2,20]%4", 6, 4},
      {condor + "queue 5\nqueue", 6, 6},
      {condor + "queue 2 in (a, b c)", 6, 6},
      {condor + "queue a,b from (\n1 2\n# no\n3,4\n)", 2, 2},
      {condor + "queue 100000", 100'000, 100'000}};
  for (const auto& [text, tasks, at_once] : cases) {
    const auto request = request_of(text);
    EXPECT_EQ(std::pair(request.tasks, request.needs.at_once), std::pair(tasks, at_once)) << text;
  }
}

TEST(JobScript, OutputHasTheNameThatItsOwnSchedulerWouldGiveIt) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"#PBS -N a", "a.o<job>"},
      {"#PBS -N a -t 1-2", "a.o<job>-<task>"},
      {"#PBS -o host:log -t 1-2", "log-<task>"},
      {"#PBS -J 1-2 -o log.^array_index^", "log.<task>"},
      {"#PBS -j eo -e $PBS_JOBID.err", "<job>.head.err"},
      {"#PBS -k oe", "<home>/job.o<job>"},
      {"#$ -t 1-2", "<home>/job.o<job>.<task>"},
      {"#$ -o $JOB_NAME.$TASK_ID -wd sub -N a", "sub/a.undefined"},
      {"#BSUB -o %J.%I", "<job>.0"},
      {condor + "initialdir = run$(Process)\noutput = $(Cluster).out\nqueue 2", "run<task>/<job>.out"}};
  for (const auto& [text, name] : cases) {
    const auto output = request_of(text).invocations[0].output;
    EXPECT_EQ(shown(output.path + output.suffix), name) << text;
  }
}

TEST(JobScript, WhatCannotBeReadOrHonouredIsRefusedWithItsLine) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"#SBATCH --ntask-per-node=2", "no such option"},
      {"#SBATCH --time", "missing"},
      {"#SBATCH -J -N 2", "missing"},
      {"#SBATCH -n {{cores}}", "whole number"},
      {"#SBATCH \xE2\x80\x93n 2", "neither an option"},
      {"#SBATCH -J 'a", "quote"},
      {"#SBATCH --mem=1G --mem-per-cpu=1G", "exclude"},
      {"#SBATCH -N 10000000 --ntasks-per-node=10000000", "more than"},
      {"#SBATCH -N 1 -n 9 --ntasks-per-node=2", "do not fit"},
      {"#SBATCH hetjob", "one shape"},
      {"#SBATCH -C arch=ppc64le", "x86_64 or aarch64"},
      {"#SBATCH -d afterok:$FIRST", "job's id"},
      {"#SBATCH -a 1-100001", "100000"},
      {"#PBS -l nodes=1:ppn=4 walltime=10", "neither an option"},
      {"#PBS -l nodes=1:ppn=4:walltime=1:00:00", "not a property"},
      {"#PBS -l nodes=NODES", "whole number"},
      {"#PBS -l select=1:ncpu=4", "not a resource"},
      {"#PBS -l select=1,nodes=2", "exclude"},
      {"#PBS -l waltime=10", "no such resource"},
      {"#PBS -l mem=4", "bytes"},
      {"#PBS -I", "terminal"},
      {"#PBS -W depend=before:3", "only wait"},
      {"#$ -l h_rt=10:30", "hours:minutes:seconds"},
      {"#$ -t 0-3", "from 1"},
      {"#BSUB -W 1:30:00", "[hours:]minutes"},
      {"#BSUB -w 'done(1) && done(2) || done(3)'", "all, or for any"},
      {"#BSUB -R '1*{span[ptile=1]} + 4*{span[ptile=4]}'", "one shape"},
      {"universe = docker\n" + condor + "queue", "vanilla"},
      {"arguments = $(from_dag)\n" + condor + "queue", "from_dag"},
      {"arguments = $(a)\na = $(b)\nb = $(a)\n" + condor + "queue", "without end"},
      {"request_memory = 2 # GB\n" + condor + "queue", "a size"},
      {"queue from ls |\n" + condor, "runs no command"},
      {"queue from list.txt\n" + condor, "list.txt"}};
  for (const auto& [text, cause] : cases) {
    EXPECT_THAT(refusal_of("# first\n" + text),
                testing::AllOf(testing::StartsWith("job:2: "), HasSubstr(cause)))
        << text;
  }
  EXPECT_THAT(refusal_of(condor), HasSubstr("queues no job"));
  EXPECT_THAT(refusal_of("\xEF\xBB\xBF \r\n"), HasSubstr("empty"));
}

TEST(JobScript, WhatIsPassedOverIsNoted) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"true\n#SBATCH -n 4", "first command"},
      {"#SBATCH -J a\n  #SBATCH -n 4", "indented"},
      {"#SBATCH -J a\n# SBATCH -n 4", "exactly"},
      {"#SBATCH -J a\n#PBS -l ncpus=4", "#SBATCH lines"},
      {"qsub <<-'EOF'\n#$ -pe smp 4\n\tEOF", "here-document"},
      {"\n#SBATCH -o $SCRATCH/out", "as it is written"},
      {"\n#PBS -A physics", "accounts"},
      {"\n#BSUB -M 8", "taken as GB"},
      {condor + "request_cpu = 4\nqueue", "no such command"}};
  for (const auto& [text, cause] : cases) {
    const auto request = request_of(text);
    EXPECT_THAT(notes_in_words(request, "job"),
                Contains(testing::AllOf(HasSubstr("job:2: "), HasSubstr(cause))))
        << text;
    EXPECT_EQ(request.totals.cpus, unsaid) << text;
  }
}

TEST(JobScript, CommentsAndShellAreNotTakenForDirectives) {
  for (const auto* text : {"##SBATCH -n 4\n#PBS_NUM_PPN=32\n#$HOME/old\n# PBS settings\ntrue",
                           "executable=./a.out\nqueue=short\n$executable",
                           "#!/bin/sh\ncondor_submit <<EOF\nexecutable = x\nqueue\nEOF"}) {
    const auto request = request_of(text);
    EXPECT_EQ(request.dialect, Dialect::slurm) << text;
    EXPECT_THAT(request.notes, IsEmpty()) << text;
  }
  EXPECT_EQ(request_of("echo $((1<<n))\n#$ -pe smp 4").totals.cpus, 4);
}

TEST(JobScript, OnlyThisClustersWordsChooseMachines) {
  const Setting setting{.choices = choices_in({Group{.name = "big", .features = {"fast"}}})};
  const auto slurm =
      request_of("#SBATCH -p debug,big -A x\n#SBATCH -C 'fast&ib&arm64' --gres=gpu:a100:2,tmp:9G", setting);
  EXPECT_THAT(slurm.own_lines[0].words, ElementsAre("-pbig"));
  EXPECT_THAT(slurm.own_lines[1].words, ElementsAre("-Cfast&arch=aarch64", "--gres=gpu:2"));
  EXPECT_THAT(slurm.needs.features, ElementsAre("big", "fast"));
  EXPECT_THAT(request_of("#PBS -q big -l nodes=1:ib:fast", setting).needs.features,
              ElementsAre("big", "fast"));
  EXPECT_THAT(request_of("#SBATCH -C c7g.4xlarge", {.choices = {.any_type = true}}).needs.features,
              ElementsAre("c7g.4xlarge"));
  for (const auto& text :
       Strings{"#$ -l arch=lx-arm64", "#PBS -l select=1:arch=aarch64", "#BSUB -R select[type==AARCH64]",
               condor + "requirements = (Arch == \"aarch64\") && HasDocker\nqueue"})
    EXPECT_EQ(request_of(text).needs.arch, "aarch64") << text;
}

TEST(JobScript, DependenciesAndStartTimesAreRead) {
  using enum Dependency::Until;
  EXPECT_THAT(request_of("#PBS -W depend=afterok:1.head:2[3].x,afteranyarray:4[],group_list=g").dependencies,
              ElementsAre(Dependency{succeeded, "1"}, Dependency{succeeded, "2_3"}, Dependency{ended, "4"}));
  EXPECT_THAT(request_of("#$ -hold_jid 7.1-9:1,prep*").dependencies,
              ElementsAre(Dependency{ended, "7"}, Dependency{ended, "prep*", true}));
  const auto lsf = request_of("#BSUB -w 'exit(3) || done(\"a\")' -b 12:24:8:05");
  EXPECT_THAT(lsf.dependencies, ElementsAre(Dependency{failed, "3"}, Dependency{succeeded, "a", true}));
  EXPECT_TRUE(lsf.any_dependency);
  const auto start = lsf.start.value_or(StartTime{});
  EXPECT_EQ(std::tuple(start.year, start.month, start.day, start.of_day), std::tuple(0, 12, 24, 8h + 5min));
}

TEST(JobScript, EachQueueStatementTakesTheValuesInForce) {
  const Setting setting{.arguments = {"given=g"}, .look_up = [](Lookup what, const std::string& name) {
                          return what == Lookup::files ? "in/a.dat\n" : name == "rows" ? "1, 2 3\r\n" : "";
                        }};
  const auto request = request_of(
      "executable = /bin/x\narguments = $(given) $(Process)\nqueue 2\n"
      "arguments = $(arguments) $Fn(f) $(none:z)\nqueue f matching files in/*\n"
      "arguments = \"'$(b)' \"\"$(a)\"\"\"\nqueue a, b from rows\n"
      "next = $(Process) + 1\narguments = $INT(next,%03d) $(Step)\nqueue 2",
      setting);
  std::vector<std::pair<int, Strings>> all;
  all.reserve(request.invocations.size());
  for (const auto& each : request.invocations) all.emplace_back(each.last_task, shown_all(each.command));
  EXPECT_EQ(all, (decltype(all){{1, {"/bin/x", "g", "<task>"}},
                                {2, {"/bin/x", "g", "<task>", "a", "z"}},
                                {3, {"/bin/x", "2 3", "\"1\""}},
                                {4, {"/bin/x", "005", "0"}},
                                {5, {"/bin/x", "006", "1"}}}));
}

TEST(JobScript, MacrosThatDoubleAreStopped) {
  std::string text = condor + "a0 = " + std::string(100'000, 'x') + "\n";
  for (int i = 1; i < 30; ++i) text += fmt::format("a{0} = $(a{1})$(a{1})\n", i, i - 1);
  EXPECT_THAT(refusal_of(text + "arguments = $(a29)\nqueue"), HasSubstr("expand to more than"));
}

TEST(Qsub, OptionsBeatTheScriptAndChooseTheDialectWhereItDoesNot) {
  const Qsub pbs({"-lwalltime=9", "a.pbs", "-N", "b"});
  EXPECT_EQ(pbs.file(), "a.pbs");
  const auto job = pbs.read("#PBS -N a -l walltime=1,select=1 -J 1-2", {});
  EXPECT_EQ(std::tuple(job.request.name, job.request.time_limit, shown(job.announcement)),
            std::tuple("b", 9s, "<job>[].head "));

  const auto gridengine = Qsub({"-pe", "smp", "2", "-j", "y", "run.sh", "-N"}).read("true", {});
  EXPECT_EQ(shown(gridengine.announcement), "Your job <job> (\"run.sh\") has been submitted ");
  EXPECT_THAT(shown_all(gridengine.request.invocations[0].command),
              ElementsAre("/bin/bash", "<script>", "-N"));

  EXPECT_EQ(Qsub({"-V"}).file(), "-");
  EXPECT_EQ(Qsub({"--", "echo", "a b"}).read("", {}).script, "'echo' 'a b'\n");
  EXPECT_THROW(Qsub({"-y"}), Error);
  EXPECT_THROW(Qsub({"a"}).read("#SBATCH -n 4", {}), Error);
}

}  // namespace
}  // namespace muster::jobscript
