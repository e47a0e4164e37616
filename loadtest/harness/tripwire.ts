import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";

/** A command may arrive in two reads. */
const OVERLAP_BYTES = 256;

const LAST_COMMAND = /\*\d+\r\n\$(?![\s\S]*\*\d+\r\n\$)/;

/** What becomes of the command that tripped the wire, and of those behind it on its connection. */
export interface Tripped {
  /** Lets them through. Until then, Redis has seen none of them. */
  release(): void;
}

/** A proxy in front of Redis that holds back a chosen command, so that a fault strikes at an exact point of a job. */
export class Tripwire {
  private readonly server = createServer((socket) => this.relay(socket));
  private readonly sockets = new Set<Socket>();
  private armed: { pattern: RegExp; resolve(tripped: Tripped): void } | undefined;

  private constructor(private readonly target: { host: string; port: number }) {}

  static async to(target: { host: string; port: number }): Promise<Tripwire> {
    const wire = new Tripwire(target);
    await once(wire.server.listen(0, "127.0.0.1"), "listening");
    return wire;
  }

  get url(): string {
    return `redis://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
  }

  /** Resolves when the service next sends something that matches. */
  trip(pattern: RegExp): Promise<Tripped> {
    return new Promise((resolve) => {
      this.armed = { pattern, resolve };
    });
  }

  close(): void {
    this.server.close();
    for (const socket of this.sockets) socket.destroy();
  }

  private relay(service: Socket): void {
    const redis = connect(this.target.port, this.target.host);
    for (const socket of [service, redis]) {
      this.sockets.add(socket.setNoDelay());
      socket
        .on("error", () => {})
        .on("close", () => {
          this.sockets.delete(socket);
          service.destroy();
          redis.destroy();
        });
    }
    redis.pipe(service);
    let tail = "";
    service.on("data", (data) => {
      const { armed } = this;
      const text = armed ? tail + data.toString("latin1") : "";
      tail = text.slice(-OVERLAP_BYTES);
      const found = armed?.pattern.exec(text);
      if (!armed || !found) return void redis.write(data);
      // The commands before it may have come in the same read.
      const start = text.slice(0, found.index).search(LAST_COMMAND) - (text.length - data.length);
      const held = data.subarray(Math.max(0, start));
      redis.write(data.subarray(0, data.length - held.length));
      this.armed = undefined;
      tail = "";
      service.pause();
      armed.resolve({
        release() {
          redis.write(held);
          service.resume();
        },
      });
    });
  }
}
