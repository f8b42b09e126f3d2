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
    about: "Small nodes that stay warm through a class, with a limit for each student.",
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

export const usual: Answers = {
  name: "lab",
  provider: "local",
  region: "",
  budget: "",
  eachUser: "",
  idle: "auto",
  storage: "100",
  packages: "",
  serve: false,
  allow: "",
  kinds: [],
};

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
