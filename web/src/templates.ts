// What the wizard asks, and the cluster file that it makes of the answers.

export interface NodeKind {
  name: string;
  cpus: string;
  memory: string;
  /** A cloud's own name for a machine, in place of the two above. */
  type: string;
  max: string;
  spare: boolean;
}

export interface Answers {
  name: string;
  provider: string;
  region: string;
  budget: string;
  eachUser: string;
  idle: string;
  storage: string;
  packages: string;
  serve: boolean;
  allow: string;
  kinds: NodeKind[];
}

export interface Template {
  title: string;
  about: string;
  answers: Partial<Answers>;
  /** What a cloud has in place of the first kind's cpus and memory. */
  cloudType?: string;
}

export const kind = (name: string, cpus: number, memory: number, max: number, spare = false): NodeKind => ({
  name,
  cpus: String(cpus),
  memory: String(memory),
  type: "",
  max: String(max),
  spare,
});

export const templates: Record<string, Template> = {
  teaching: {
    title: "Teaching",
    about: "Many small nodes for a class, which stay up between one exercise and the next.",
    answers: { name: "class", eachUser: "10", idle: "10m", serve: true, kinds: [kind("small", 2, 4, 30)] },
  },
  throughput: {
    title: "High throughput",
    about: "Many independent jobs, on the cheapest capacity there is.",
    answers: { name: "batch", kinds: [kind("batch", 8, 16, 100, true)] },
  },
  mpi: {
    title: "MPI",
    about: "One program across large nodes, joined by a fast network.",
    answers: { name: "mpi", kinds: [kind("mpi", 8, 16, 8)] },
    cloudType: "c5n.18xlarge",
  },
  gpu: {
    title: "GPU",
    about: "Training and inference, with one NVIDIA GPU in each node.",
    answers: { name: "gpu", kinds: [kind("gpu", 4, 16, 4)] },
    cloudType: "g5.xlarge",
  },
};

const models: Record<string, string> = {
  "c5n.18xlarge": "72 CPUs, 192 GB of memory and a 100-gigabit network",
  "g5.xlarge": "an NVIDIA A10G, 4 CPUs and 16 GB of memory",
};

const usual: Answers = {
  name: "lab",
  provider: "local",
  region: "",
  budget: "100",
  eachUser: "",
  idle: "auto",
  storage: "100",
  packages: "",
  serve: false,
  allow: "",
  kinds: [],
};

export function answersOf(template?: Template): Answers {
  const answers = { ...usual, ...template?.answers };
  return { ...answers, kinds: answers.kinds.map((each) => ({ ...each, type: template?.cloudType ?? "" })) };
}

/** A value that YAML reads back as it was typed. */
const scalar = (text: string): string =>
  /^[\w.][\w./-]*$/.test(text.trim()) && text.trim() !== "null" ? text.trim() : JSON.stringify(text.trim());
const list = (text: string): string =>
  `[${text
    .split(/[\s,]+/)
    .filter(Boolean)
    .map(scalar)
    .join(", ")}]`;

function kindLine({ name, cpus, memory, type, max, spare }: NodeKind, cloud: boolean): string {
  const shape = cloud && type ? `type: ${scalar(type)}` : `cpus: ${scalar(cpus)}, memory: ${scalar(memory + "G")}`;
  return `  ${scalar(name)}: {${shape}, max: ${scalar(max)}${cloud && spare ? ", spot: prefer" : ""}}`;
}

/** What the answers come to, in words. */
export function summaryOf({ provider, kinds, eachUser, idle, serve }: Answers): string[] {
  const cloud = provider !== "local";
  const nodes = kinds.map(({ max, cpus, memory, type, spare }) => {
    const shape = cloud && type ? (models[type] ?? `the model ${type}`) : `${cpus} CPUs and ${memory} GB of memory`;
    return `Up to ${max} nodes, each with ${shape}${cloud && spare ? ", on spare capacity when there is some" : ""}`;
  });
  return [
    ...nodes,
    idle === "auto"
      ? "Nodes start for jobs, and end soon after them"
      : "Nodes start for jobs, and wait a while for the next",
    "Slurm, MPI, compilers, and files that every node shares",
    ...(cloud && eachUser ? [`At most $${eachUser} for each person's jobs`] : []),
    ...(cloud && serve ? ["This app at the cluster's own address, for its members"] : []),
  ];
}

export function fileFor(answers: Answers): string {
  const { name, provider, region, budget, eachUser, idle, storage, packages, serve, allow, kinds } = answers;
  const cloud = provider !== "local";
  const limits = [budget && `usd: ${scalar(budget)}`, eachUser && `each_user: ${scalar(eachUser)}`].filter(Boolean);
  const lines = [
    `name: ${scalar(name)}`,
    `provider: ${provider}`,
    cloud && region && `region: ${scalar(region)}`,
    cloud && limits.length > 0 && `budget: {${limits.join(", ")}}`,
    `idle: ${idle}`,
    cloud && storage && `storage: {data: {size: ${scalar(storage + "G")}}}`,
    cloud && packages.trim() && `packages: ${list(packages)}`,
    cloud && serve && "web: true",
    cloud && allow.trim() && `allow: ${list(allow)}`,
    kinds.length > 0 && "groups:",
    ...kinds.map((each) => kindLine(each, cloud)),
  ];
  return lines.filter(Boolean).join("\n") + "\n";
}
