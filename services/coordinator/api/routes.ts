import { Readable } from "node:stream";
import type { FastifyInstance, FastifyReply, FastifyRequest } from "fastify";
import { z } from "zod";
import { CHUNK_TYPE } from "../../../shared/cluster/chunk-codec.js";
import { framed } from "../../../shared/cluster/frames.js";
import { MAX_CHUNK_BYTES } from "../../../shared/cluster/job/streaming.js";
import { MAX_SUBMISSION_BYTES, type ResultManifest } from "../../../shared/cluster/protocol.js";
import { sum } from "../../../shared/model/collections.js";
import { InputError, ShardrankError } from "../../../shared/model/errors.js";
import { MAX_RECORD_BYTES } from "../../../shared/model/limits.js";
import type { OutputFormat } from "../../../shared/model/options.js";
import { encodeResult } from "../../../shared/runtime/write-result.js";
import type { Coordinator } from "../coordinator.js";
import { acceptChunk } from "./accept-chunk.js";
import { JobViews } from "./job-views.js";
import { describeApi, type Operation } from "./openapi.js";
import { params, parse, queries, responses, submission } from "./schemas.js";
import { submit } from "./submit.js";

const BYTES = "application/octet-stream";
const TEXT = "text/plain; charset=utf-8";
const MEDIA_TYPES: Record<OutputFormat, string> = {
  csv: "text/csv; charset=utf-8",
  tsv: "text/tab-separated-values; charset=utf-8",
  jsonl: "application/x-ndjson",
  parquet: "application/vnd.apache.parquet",
  hive: TEXT,
  table: TEXT,
};

const submitHeaders = z.object({ "idempotency-key": z.string().min(1).max(256).optional() });

interface Route extends Operation {
  bodyLimit?: number;
  handle(request: FastifyRequest, reply: FastifyReply): Promise<unknown>;
}

const idOf = (request: FastifyRequest): string => parse(params.job, request.params).id;

function jobRoutes(coordinator: Coordinator, views: JobViews): Route[] {
  const { store, retention } = coordinator.around;
  return [
    {
      method: "POST",
      url: "/v1/jobs",
      id: "submitJob",
      summary: "Start a job. The same Idempotency-Key with the same request gives the same job.",
      headers: submitHeaders,
      body: submission,
      bodyLimit: MAX_SUBMISSION_BYTES,
      status: 201,
      response: responses.summary,
      async handle({ body, headers }, reply) {
        const id = await submit(coordinator, parse(submission, body), parse(submitHeaders, headers)["idempotency-key"]);
        reply.header("location", `/v1/jobs/${id}`);
        return views.summary(await views.record(id));
      },
    },
    {
      method: "GET",
      url: "/v1/jobs",
      id: "listJobs",
      summary: "The latest jobs, newest first.",
      query: queries.list,
      response: responses.list,
      async handle({ query }) {
        const { limit, state } = parse(queries.list, query);
        return { jobs: await views.list(limit, state) };
      },
    },
    {
      method: "GET",
      url: "/v1/jobs/:id",
      id: "showJob",
      summary: "A job's state, attempts, partitions and hottest keys.",
      params: params.job,
      response: responses.detail,
      handle: (request) => views.detail(idOf(request)),
    },
    {
      method: "GET",
      url: "/v1/jobs/:id/news",
      id: "waitForJob",
      summary: "Answers when the job ends, or after waitMs.",
      params: params.job,
      query: queries.news,
      response: responses.news,
      handle(request) {
        const { waitMs, feeding } = parse(queries.news, request.query);
        return views.news(idOf(request), waitMs, feeding);
      },
    },
    {
      method: "POST",
      url: "/v1/jobs/:id/cancel",
      id: "cancelJob",
      summary: "Stop a job. One that has ended stays as it is.",
      params: params.job,
      response: responses.summary,
      async handle(request) {
        const id = idOf(request);
        const driver = await coordinator.driverOf(id);
        await (driver
          ? driver.end({ state: "cancelled" })
          : store.end(id, undefined, { state: "cancelled" }, retention));
        return views.summary((await store.record(id)) ?? (await views.record(id)));
      },
    },
    {
      method: "PUT",
      url: "/v1/jobs/:id/input/:generation/:task/:sequence",
      id: "sendChunk",
      summary: "Send a chunk of streamed input, as the job's news asks for it.",
      params: params.chunk,
      body: CHUNK_TYPE,
      // A chunk ends with the block that fills it, and a block with the row that does. Quoting may double a row.
      bodyLimit: MAX_CHUNK_BYTES + 3 * MAX_RECORD_BYTES,
      response: responses.summary,
      async handle({ params: given, body }) {
        const { id, ...place } = parse(params.chunk, given);
        if (!(body instanceof Buffer)) throw new InputError("BAD_REQUEST", `A chunk must be ${CHUNK_TYPE}`);
        const driver = await coordinator.driverOf(id);
        if (!driver) throw new ShardrankError("STALE_ATTEMPT", "The job is not running");
        await acceptChunk(driver, coordinator.around, place, body);
        return views.summary(await views.record(id));
      },
    },
  ];
}

function resultRoutes({ around: { store } }: Coordinator, views: JobViews): Route[] {
  async function manifest(id: string): Promise<ResultManifest> {
    const { state, result } = await views.record(id);
    if (result) return result;
    if (state === "running") throw new InputError("NOT_FINISHED", `Job ${id} is still running`);
    throw new InputError("NO_RESULT", `Job ${id} has no result to give`);
  }
  return [
    {
      method: "GET",
      url: "/v1/jobs/:id/result",
      id: "readResult",
      summary: "A finished job's rows, as one file.",
      params: params.job,
      query: queries.result,
      response: "*/*",
      async handle(request, reply) {
        const id = idOf(request);
        const { format } = parse(queries.result, request.query);
        const chunks = encodeResult({ ...(await manifest(id)), blocks: store.blocksOf(id) }, format);
        async function* copies(): AsyncIterable<Buffer> {
          for await (const chunk of chunks) yield Buffer.from(chunk);
        }
        return reply.type(MEDIA_TYPES[format]).send(Readable.from(copies(), { objectMode: false }));
      },
    },
    {
      method: "DELETE",
      url: "/v1/jobs/:id/result",
      id: "releaseResult",
      summary: "Free a finished job's rows before they expire.",
      params: params.job,
      status: 204,
      async handle(request, reply) {
        await store.dropResult(idOf(request));
        return reply.send();
      },
    },
    {
      method: "GET",
      url: "/v1/jobs/:id/blocks/:run/:index",
      id: "readBlocks",
      summary:
        "Stored blocks of a result, each after its length, for a client that merges and formats the rows itself.",
      params: params.block,
      query: queries.blocks,
      response: BYTES,
      async handle(request, reply) {
        const { id, run, index } = parse(params.block, request.params);
        const parts = framed(
          await store.blocksOf(id).getEncoded(run, index, parse(queries.blocks, request.query).count),
        );
        return reply
          .type(BYTES)
          .header(
            "content-length",
            sum(parts, (part) => part.length),
          )
          .send(Readable.from(parts));
      },
    },
  ];
}

/** `isServing` is false until Redis has been checked. */
export function registerApi(app: FastifyInstance, coordinator: Coordinator, isServing: () => boolean): void {
  const views = new JobViews(coordinator);
  const routes: Route[] = [
    ...jobRoutes(coordinator, views),
    ...resultRoutes(coordinator, views),
    {
      method: "GET",
      url: "/v1/cluster",
      id: "showCluster",
      summary: "Workers, queues and the shuffle budget.",
      response: responses.status,
      handle: () => coordinator.status(),
    },
  ];
  app.addContentTypeParser(CHUNK_TYPE, { parseAs: "buffer" }, (_request, body, done) => done(null, body));
  app.get("/v1/openapi.json", () => describeApi(routes));
  for (const { method, url, bodyLimit, status = 200, handle } of routes) {
    const handler = (request: FastifyRequest, reply: FastifyReply): Promise<unknown> => {
      if (!isServing()) throw new ShardrankError("REDIS_UNAVAILABLE", "The coordinator has not reached Redis yet");
      return handle(request, reply.code(status).header("cache-control", "no-store"));
    };
    app.route({ method, url, bodyLimit, handler });
  }
}
