/**
 * Makes a bundle evaluate each pure module when one of its names is first read, as `import defer` would, which Node
 * lacks. The core is synchronous and cannot `await import()`, yet a run needs few of its schemas and libraries.
 *
 * esbuild writes each module of a required entry as below, and gives no two top-level names the same spelling:
 *
 *     function f() { … }
 *     var a;
 *     var init_m = __esm({ "m.ts"() { init_other(); a = …; } });
 */
import { type AnyNode, type BlockStatement, type FunctionDeclaration, parse, type Program } from "acorn";
import { ancestor } from "acorn-walk";
import MagicString from "magic-string";

interface Module {
  readonly path: string;
  /** The name of the function that evaluates it, once. */
  readonly init: string;
  readonly body: BlockStatement;
  readonly functions: readonly FunctionDeclaration[];
  readonly names: readonly string[];
}

function wrapperOf(node: AnyNode): Pick<Module, "path" | "init" | "body"> | undefined {
  const { id, init: call } = (node.type === "VariableDeclaration" && node.declarations[0]) || {};
  if (id?.type !== "Identifier" || call?.type !== "CallExpression" || calledName(call) !== "__esm") return undefined;
  const method = call.arguments[0]?.type === "ObjectExpression" ? call.arguments[0].properties[0] : undefined;
  if (method?.type !== "Property" || method.key.type !== "Literal" || method.value.type !== "FunctionExpression") {
    throw new Error(`esbuild has written ${id.name} in a form that is new`);
  }
  return { path: String(method.key.value), init: id.name, body: method.value.body };
}

const calledName = (node: AnyNode): string | undefined =>
  node.type === "CallExpression" && node.callee.type === "Identifier" ? node.callee.name : undefined;

function modulesOf(program: Program): Module[] {
  const modules: Module[] = [];
  let functions: FunctionDeclaration[] = [];
  let variables: string[] = [];
  for (const node of program.body) {
    const wrapper = wrapperOf(node);
    if (wrapper) {
      modules.push({ ...wrapper, functions, names: [...variables, ...functions.map(({ id }) => id.name)] });
      [functions, variables] = [[], []];
    } else if (node.type === "FunctionDeclaration") {
      functions.push(node);
    } else if (node.type === "VariableDeclaration") {
      variables.push(
        ...node.declarations.flatMap(({ id, init }) => (id.type === "Identifier" && !init ? id.name : [])),
      );
    }
  }
  return modules;
}

/** A name that another module reads becomes `(name ?? (init_m(), name))`. */
function evaluateOnRead(text: MagicString, program: Program, modules: readonly Module[]): void {
  const homes = new Map(modules.flatMap((module) => module.names.map((name) => [name, module])));
  const holds = (outer: AnyNode, inner: AnyNode): boolean => outer.start <= inner.start && inner.end <= outer.end;
  ancestor(program, {
    Identifier(node, _state, ancestors) {
      const home = homes.get(node.name);
      if (!home || holds(home.body, node) || home.functions.some((own) => holds(own, node))) return;
      const parent = ancestors.at(-2);
      const key = parent?.type === "Property" && parent.shorthand ? `${node.name}: ` : "";
      text.update(node.start, node.end, `${key}(${node.name} ?? (${home.init}(), ${node.name}))`);
    },
  });
}

/** V8 loads and creates every top-level function at the start, whether or not it is ever called. */
function moveFunctionsInside(text: MagicString, { body, functions }: Module): void {
  for (const { id, start, end } of functions) {
    text.remove(id.start, id.end).prependRight(start, `${id.name} = `).appendLeft(end, ";");
    text.move(start, end, body.start + 1);
  }
  if (functions.length > 0) text.append(`var ${functions.map(({ id }) => id.name).join(", ")};\n`);
}

/** `isPure` says of a module's path that nothing relies on its having been evaluated. */
export function deferModules(bundle: string, isPure: (path: string) => boolean): string {
  const program = parse(bundle, { ecmaVersion: "latest" });
  const modules = modulesOf(program);
  const deferred = new Set<string | undefined>(modules.flatMap(({ path, init }) => (isPure(path) ? init : [])));
  const text = new MagicString(bundle);
  evaluateOnRead(text, program, modules);
  for (const module of modules) {
    for (const node of module.body.body) {
      if (node.type === "ExpressionStatement" && deferred.has(calledName(node.expression)))
        text.remove(node.start, node.end);
    }
    moveFunctionsInside(text, module);
  }
  return text.toString();
}
