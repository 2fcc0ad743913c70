import { execFile } from "node:child_process";
import { chmodSync, cpSync, globSync, mkdirSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { basename, delimiter, dirname, join, matchesGlob, posix } from "node:path";
import { promisify } from "node:util";
import type { Host } from "./host.ts";
import { REPOSITORY } from "./peers.ts";
import type { Program } from "./program.ts";

const BASE_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/** What a Dockerfile's last stage leaves. Its base image is played by this machine's /usr, with the tests' Node. */
export interface Image {
  root: string;
  workdir: string;
  env: Record<string, string>;
  user: string;
  entrypoint: string[];
  ports: number[];
}

/** As Docker reads .dockerignore: the last pattern that matches a path, or a folder above it, decides. */
function isInContext(path: string): boolean {
  const patterns = readFileSync(join(REPOSITORY, ".dockerignore"), "utf8").match(/^[^#\s].*/gm) ?? [];
  const above = path.split("/").map((_, index, parts) => parts.slice(0, index + 1).join("/"));
  const last = patterns.findLast((it) => above.some((part) => matchesGlob(part, it.replace(/^!/, ""))));
  return last === undefined || last.startsWith("!");
}

function copy(stage: Image, words: string[], stages: Map<string, Image>): void {
  const from = /^--from=(.*)/.exec(words[0])?.[1];
  const [target, cwd] = [words.at(-1)!, from ? stages.get(from)!.root : REPOSITORY];
  const to = join(stage.root, posix.resolve(stage.workdir, target));
  for (const pattern of words.slice(from ? 1 : 0, -1)) {
    const sources = globSync(pattern.replace(/^\//, ""), { cwd }).filter((it) => from || isInContext(it));
    if (sources.length === 0) throw new Error(`COPY finds no ${pattern}`);
    for (const source of sources.map((it) => join(cwd, it))) {
      const intoFolder = target.endsWith("/") && !statSync(source).isDirectory();
      cpSync(source, intoFolder ? join(to, basename(source)) : to, { recursive: true });
    }
  }
}

/** Takes each step of the Dockerfile in `folder`, without a container engine. An unknown instruction is an error. */
export async function buildImage(folder: string): Promise<Image> {
  const stages = new Map<string, Image>();
  let stage!: Image;
  for (const line of readFileSync(join(REPOSITORY, "Dockerfile"), "utf8").match(/^[^#\s].*/gm) ?? []) {
    const [instruction, ...words] = line.split(" ");
    const rest = words.join(" ");
    if (instruction === "FROM") {
      if (!words[0].startsWith(`node:${parseInt(process.versions.node)}-`)) throw new Error(`${rest} is another Node`);
      const root = join(folder, `stage-${stages.size}`);
      stage = { root, workdir: "/", env: { PATH: BASE_PATH }, user: "0:0", entrypoint: [], ports: [] };
      stages.set(words[2] ?? root, stage);
      mkdirSync(root, { recursive: true });
    } else if (instruction === "RUN") {
      const inherited = Object.entries(process.env).filter(([name]) => !/^npm_(?!config_(registry|cache)$)/.test(name));
      const outside = process.env.PATH!.split(delimiter).filter((entry) => !entry.includes("node_modules"));
      const env = { ...Object.fromEntries(inherited), PATH: [dirname(process.execPath), ...outside].join(delimiter) };
      await promisify(execFile)("sh", ["-c", rest], { cwd: join(stage.root, stage.workdir), env });
    } else if (instruction === "ENV") {
      for (const [name, text] of words.map((word) => word.split("=")))
        stage.env[name] = text.replace(/\$(\w+)/g, (_, it) => stage.env[it] ?? "");
    } else if (instruction === "COPY") copy(stage, words, stages);
    else if (instruction === "WORKDIR") stage.workdir = rest;
    else if (instruction === "USER") stage.user = rest;
    else if (instruction === "ENTRYPOINT") stage.entrypoint = JSON.parse(rest);
    else if (instruction === "EXPOSE") stage.ports = words.map(Number);
    else if (instruction !== "CMD") throw new Error(`The tests cannot take the step ${line}`);
  }
  for (const path of ["usr", "proc", "dev", ACCOUNT]) mkdirSync(join(stage.root, path), { recursive: true });
  for (const name of ["bin", "lib", "lib64"]) symlinkSync(`usr/${name}`, join(stage.root, name));
  chmodSync(stage.root, 0o755);
  return stage;
}

const ACCOUNT = "var/run/secrets/kubernetes.io/serviceaccount";

/** The mounts are private to the process, and end with it. */
const CONFINE = `
root=$1 node=$2 account=$3; shift 3
mount --bind -o ro "$root" "$root"
mount --bind -o ro /usr "$root/usr"
mount --bind -o ro "$node" "$root/usr/local/bin"
mount --bind -o ro "$account" "$root/${ACCOUNT}"
mount --bind -o ro /dev "$root/dev"
mount --rbind /proc "$root/proc"
exec chroot "$root" "$@"`;

/** Runs the entry point as the image's user, with no capability, on a read-only root that holds only the image. */
export function runImage(host: Host, image: Image, args: string[], env: object, accountFolder: string): Program {
  const [uid, gid] = image.user.split(":");
  const confined = ["unshare", "--mount", "sh", "-ec", CONFINE, "sh", image.root, dirname(process.execPath)];
  const user = ["setpriv", `--reuid=${uid}`, `--regid=${gid}`, "--clear-groups", "--no-new-privs", "--pdeathsig=KILL"];
  const variables = Object.entries({ ...image.env, ...env }).map(([name, text]) => `${name}=${text}`);
  const entry = ["env", "-i", `--chdir=${image.workdir}`, ...variables, ...image.entrypoint, ...args];
  return host.spawn([...confined, accountFolder, ...user, "--bounding-set=-all", ...entry]);
}
