/**
 * Every change to a job, as Lua, so that each is atomic. ioredis sends a command again if its reply was lost, so each is
 * also safe to repeat. Times are Redis's own, which spares the hosts from agreeing on a clock.
 */

/** Under `PREFIX:job:ID:`. */
export const JOB_KEYS = [
  "record", // hash: the state, the generation, the spec, and at the end the report
  "pending", // hash: task → its assignment, until it commits
  "done", // hash: task → the attempt that committed it
  "log", // list: the committed entries of this generation
  "tries", // hash: how often each task started, and whether it ever committed
  "attempts", // hash: a ring of the latest attempts, for people to look at
  "blocks", // hash: block name → its bytes, or SPILLED
] as const;

/** Under `PREFIX:`. */
export const CLUSTER_KEYS = [
  "jobs", // sorted set: job by creation time
  "running", // set
  "held", // hash: job → the bytes of its blocks
  "totals", // hash: counters of the whole cluster
  "tidying", // sorted set: ended job by when its blocks go
  "forgetting", // sorted set: ended job by when its record goes
  "workers", // sorted set: a worker's description by when it counts as gone
] as const;

/** Stands for a block that is in spill storage. No encoded block is this short. */
export const SPILLED = "spilled";

const KEPT_ATTEMPTS = 1000;

const PRELUDE = `
local ${[...JOB_KEYS, ...CLUSTER_KEYS].join(", ")} = unpack(KEYS)
local channel, job = ARGV[1], ARGV[2]
local call = redis.call

local function now()
  local time = call('TIME')
  return time[1] * 1000 + math.floor(time[2] / 1000)
end

local function isCurrent(generation)
  local found = call('HMGET', record, 'state', 'generation')
  return found[1] == 'running' and found[2] == generation
end

local function hold(bytes)
  if bytes == 0 then return end
  if call('HINCRBY', held, job, bytes) <= 0 then call('HDEL', held, job) end
  call('HINCRBY', totals, 'heldBytes', bytes)
end

-- Returns those that were spilled, whose files the caller removes.
local function free(names)
  local spilled, bytes = {}, 0
  for _, name in ipairs(names) do
    local size = call('HSTRLEN', blocks, name)
    if size == ${SPILLED.length} then spilled[#spilled + 1] = name else bytes = bytes + size end
    call('HDEL', blocks, name)
  end
  hold(-bytes)
  return spilled
end

-- Frees the blocks whose names start with the prefix, but for those of the runs in a JSON list.
local function sweep(prefix, keptRuns)
  local kept, names = {}, {}
  for _, run in ipairs(cjson.decode(keptRuns)) do kept[run] = true end
  for _, name in ipairs(call('HKEYS', blocks)) do
    if name:sub(1, #prefix) == prefix and not kept[name:match('^[^/]*')] then names[#names + 1] = name end
  end
  return free(names)
end

local function freeAll()
  call('UNLINK', blocks)
  hold(-tonumber(call('HGET', held, job) or 0))
end
`;

const BODIES = {
  /** Returns the digest of the request that made the job. */
  create: `
    local digest = ARGV[3]
    if call('EXISTS', record) == 1 then return call('HGET', record, 'digest') end
    local time = now()
    call('HSET', record, 'digest', digest, 'state', 'running', 'generation', 0, 'createdMs', time, unpack(ARGV, 4))
    freeAll()
    call('ZREM', tidying, job)
    call('ZREM', forgetting, job)
    call('ZADD', jobs, time, job)
    call('SADD', running, job)
    return digest`,

  read: `
    local found = call('HMGET', record, 'state', 'generation', 'createdMs', 'contactMs')
    return {found, now(), call('LRANGE', log, ARGV[3], -1)}`,

  /** Takes pairs of a task and its assignment. */
  offer: `
    if not isCurrent(ARGV[3]) then return 0 end
    for index = 4, #ARGV, 2 do
      if call('HEXISTS', done, ARGV[index]) == 0 then call('HSETNX', pending, ARGV[index], ARGV[index + 1]) end
    end
    return 1`,

  begin: `
    local generation, task = ARGV[3], ARGV[4]
    local assignment = isCurrent(generation) and call('HGET', pending, task)
    if not assignment then return nil end
    local isRetry = call('HINCRBY', tries, task, 1) > 1
    if isRetry then call('HINCRBY', record, 'retries', 1) end
    local slot = call('HINCRBY', record, 'attemptCount', 1) % ${KEPT_ATTEMPTS}
    call('HSET', attempts, slot, '')
    local count = call('HINCRBY', tries, task .. '/' .. generation, 1)
    return {assignment, call('HGET', record, 'outline'), count, isRetry and 1 or 0, slot, now()}`,

  /** Notes how an attempt is doing, and returns whether it is still wanted. */
  touch: `
    local generation, task, slot, view = unpack(ARGV, 3)
    if call('EXISTS', attempts) == 1 then call('HSET', attempts, slot, view) end
    return isCurrent(generation) and call('HEXISTS', pending, task) or 0`,

  /**
   * The first attempt wins. Returns 0 to one that lost, 1 to the winner, and 2 to the winner of a task that an earlier
   * generation had committed too. Returns 3 if some of the attempt's blocks are gone, as they may be after a failover.
   */
  commit: `
    local generation, task, attempt, entry, isWork, written, freed, counters, slot, view = unpack(ARGV, 3)
    local winner = call('HGET', done, task)
    if winner == attempt then return {1, {}} end
    if winner or not isCurrent(generation) then return {0, {}} end
    for _, name in ipairs(cjson.decode(written)) do
      if call('HEXISTS', blocks, name) == 0 then return {3, {}} end
    end
    call('HSET', done, task, attempt)
    call('HDEL', pending, task)
    call('RPUSH', log, entry)
    if slot then call('HSET', attempts, slot, view) end
    local isFirst = isWork == '0' or call('HSETNX', tries, task .. '/committed', 1) == 1
    if isFirst then
      for name, amount in pairs(cjson.decode(counters)) do call('HINCRBY', totals, name, amount) end
    end
    call('PUBLISH', channel, job)
    return {isFirst and 1 or 2, free(cjson.decode(freed))}`,

  /**
   * Keeps each block that its transaction has just set, if it is within the budget. Streamed input stops short of that,
   * to leave room for the runs that it turns into. A job that holds next to nothing may go a little over, so that a
   * large one cannot starve it. `full` says that the job itself is too large, and `busy` that others are in its way.
   */
  admit: `
    local isWanted, budget, isInput = isCurrent(ARGV[4]), tonumber(ARGV[5]), ARGV[6] == '1'
    local function admit(size)
      if not isWanted then return 'stale' end
      local own = tonumber(call('HGET', held, job) or 0) + size
      local limit = budget
      if own < budget / 64 then limit = budget * 1.125 elseif isInput and own < budget / 2 then limit = budget * 0.75 end
      if tonumber(call('HGET', totals, 'heldBytes') or 0) + size > limit then
        return own > budget * 0.75 and 'full' or 'busy'
      end
      hold(size)
      return 'stored'
    end
    local outcomes = {}
    for place, name in ipairs(cjson.decode(ARGV[3])) do
      outcomes[place] = admit(call('HSTRLEN', blocks, name))
      if outcomes[place] ~= 'stored' then call('HDEL', blocks, name) end
    end
    return outcomes`,

  putSpilled: `
    if not isCurrent(ARGV[3]) then return 'stale' end
    if call('HSETNX', blocks, ARGV[4], '${SPILLED}') == 1 then call('HINCRBY', record, 'spillBytes', ARGV[5]) end
    return 'stored'`,

  /** For blocks that never were committed. */
  discard: "return free(cjson.decode(ARGV[3]))",

  release: `
    if not isCurrent(ARGV[3]) then return {} end
    return sweep(ARGV[4], ARGV[5])`,

  /** Starts a new generation from the entries that survive a loss. Every attempt under way is then out of date. */
  reset: `
    if not isCurrent(ARGV[3]) then return nil end
    call('UNLINK', pending, done, log)
    call('HINCRBY', record, 'generation', 1)
    for index = 5, #ARGV, 3 do
      call('HSET', done, ARGV[index], ARGV[index + 1])
      call('RPUSH', log, ARGV[index + 2])
    end
    call('PUBLISH', channel, job)
    return sweep('', ARGV[4])`,

  /** Returns how long the job took. It deletes first, since Redis lets a script that has written go on past maxmemory. */
  end: `
    local generation, state, keptRuns, resultTtl, recordTtl = unpack(ARGV, 3, 7)
    if generation == '' then generation = call('HGET', record, 'generation') end
    if not isCurrent(generation) then return nil end
    call('UNLINK', pending, done, log, tries)
    call('HDEL', record, 'outline', 'setup')
    local time, spilled = now(), {}
    call('HSET', record, 'state', state, 'finishedMs', time, unpack(ARGV, 8))
    if keptRuns == '' then freeAll() else spilled = sweep('', keptRuns) end
    call('SREM', running, job)
    call('ZADD', tidying, keptRuns == '' and time or time + resultTtl, job)
    call('ZADD', forgetting, time + recordTtl, job)
    call('PEXPIRE', blocks, resultTtl)
    call('PEXPIRE', attempts, recordTtl)
    call('PEXPIRE', record, recordTtl)
    call('PUBLISH', channel, job)
    return {time - call('HGET', record, 'createdMs'), spilled}`,

  /** Returns whether the job has ended. */
  dropResult: `
    if call('HGET', record, 'state') == 'running' then return 0 end
    freeAll()
    call('HDEL', record, 'result')
    return 1`,

  /** Notes that a streaming client is there. */
  contact: "if call('HGET', record, 'state') == 'running' then call('HSET', record, 'contactMs', now()) end",

  /** Takes expired jobs off the list, and returns the jobs whose blocks are due to go. */
  expire: `
    local time = now()
    for _, id in ipairs(call('ZRANGEBYSCORE', forgetting, '-inf', time, 'LIMIT', 0, 1000)) do
      call('ZREM', forgetting, id)
      call('ZREM', jobs, id)
    end
    return call('ZRANGEBYSCORE', tidying, '-inf', time, 'LIMIT', 0, 1000)`,

  /** Replaces a worker's last description. */
  announce: `
    local previous, current, lifeMs = unpack(ARGV, 3)
    call('ZREMRANGEBYSCORE', workers, '-inf', now())
    call('ZREM', workers, previous)
    if current ~= '' then call('ZADD', workers, now() + lifeMs, current) end`,

  liveWorkers: "return call('ZRANGEBYSCORE', workers, now(), '+inf')",
};

export type ScriptName = keyof typeof BODIES;

export const SCRIPTS = Object.keys(BODIES) as ScriptName[];

export const luaOf = (name: ScriptName): string => PRELUDE + BODIES[name];
