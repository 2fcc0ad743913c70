// An application on the stock gRPC library, in a process of its own since a bootstrap file is for a whole process.
import * as grpc from "@grpc/grpc-js";
import * as xds from "@grpc/grpc-js-xds";

xds.register();

const method = (name) => ({
  path: `/shop.Till/${name}`,
  requestStream: false,
  responseStream: false,
  requestSerialize: (text) => Buffer.from(text),
  requestDeserialize: String,
  responseSerialize: (text) => Buffer.from(text),
  responseDeserialize: String,
});
const SERVICE = { Pay: method("Pay"), Refund: method("Refund") };
const Client = grpc.makeGenericClientConstructor(SERVICE, "Till");
const clients = new Map();

function serve({ name, address }) {
  const server = new xds.XdsServer();
  const answer = (_, done) => done(null, name);
  server.addService(SERVICE, { Pay: answer, Refund: answer });
  const credentials = new xds.XdsServerCredentials(grpc.ServerCredentials.createInsecure());
  return new Promise((resolve) =>
    server.bindAsync(address, credentials, (error) => resolve(error?.message ?? "bound")),
  );
}

/** How many calls each server answered, and how many ended with each status. */
async function call({ target, name = "Pay", headers = {}, times = 1 }) {
  const credentials = new xds.XdsChannelCredentials(grpc.credentials.createInsecure());
  if (!clients.has(target)) clients.set(target, new Client(target, credentials));
  const metadata = new grpc.Metadata();
  for (const [key, value] of Object.entries(headers)) metadata.set(key, String(value));
  const counts = {};
  for (let made = 0; made < times; made++) {
    const outcome = await new Promise<string>((resolve) =>
      clients.get(target)[name]("hello", metadata, { deadline: Date.now() + 10_000 }, (error, reply) => {
        resolve(error ? grpc.status[error.code] : reply);
      }),
    );
    counts[outcome] = (counts[outcome] ?? 0) + 1;
  }
  return counts;
}

process.on("message", ([action, options]: [string, never]) => {
  void { serve, call }[action](options).then((result) => process.send(result));
});
process.on("disconnect", () => process.exit());
