import { Code, ConnectError } from "@connectrpc/connect";
import { useEffect, useRef, useState } from "preact/hooks";
import { type Api, isRefusal, messageOf } from "./api.ts";

export interface Live {
  readonly state: "connecting" | "live" | "lost";
  readonly reason?: string;
  /** Each differs from the last whenever there is something new to fetch. Absent until the server has answered. */
  readonly mesh?: string;
  readonly proxies?: string;
}

const NO_ANSWER = "The server does not answer.";
const RETRY_MS = 2000;

/** A view rests this many times as long as its last refresh took, so a busy mesh cannot keep its server busy for it. */
const REST = { shown: 4, hidden: 50 };
const REST_STEP_MS = 100;

const pause = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));

function useVisible(): boolean {
  const [visible, setVisible] = useState(!document.hidden);
  useEffect(() => {
    const follow = () => setVisible(!document.hidden);
    document.addEventListener("visibilitychange", follow);
    return () => document.removeEventListener("visibilitychange", follow);
  }, []);
  return visible;
}

/** Follows the server while the tab is shown. */
export function useLive(api: Api, onRefused: (reason: string) => void): Live {
  const [live, setLive] = useState<Live>({ state: "connecting" });
  const connections = useRef(0);
  const visible = useVisible();

  async function follow(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      // A server that has restarted may count its changes from the start again.
      const epoch = connections.current++;
      let reason = NO_ANSWER;
      try {
        for await (const { mesh, proxies } of api.watch(signal)) {
          setLive({ state: "live", mesh: `${epoch}/${mesh}`, proxies: `${epoch}/${proxies}` });
        }
      } catch (error) {
        if (isRefusal(error)) return onRefused(messageOf(error));
        reason = error instanceof ConnectError && error.code !== Code.Unknown ? error.rawMessage : NO_ANSWER;
      }
      if (signal.aborted) return;
      setLive((last) => ({ mesh: "", proxies: "", ...last, state: "lost", reason }));
      await pause(RETRY_MS);
    }
  }

  useEffect(() => {
    const stop = new AbortController();
    if (visible) void follow(stop.signal);
    return () => stop.abort();
  }, [api, visible]);
  return live;
}

export interface Fetched<T> {
  /** The last that was fetched. */
  readonly value?: T;
  readonly error?: string;
}

/** `show` puts up part of an answer while the rest is on its way. */
export type Load<T> = (signal: AbortSignal, show: (part: T) => void) => Promise<T>;

/**
 * Fetches whenever `tick` has changed, one fetch at a time: changes that come meanwhile make one more.
 * Another `load` is another question, and ends the fetch for the last.
 */
export function useFetched<T>(load: Load<T> | undefined, tick: string | undefined, isShown = true): Fetched<T> {
  const [fetched, setFetched] = useState<Fetched<T> & { readonly by?: Load<T> }>({});
  const latest = useRef({ tick, isShown, wake: () => {} }).current;
  latest.isShown = isShown;

  async function refresh(by: Load<T>, signal: AbortSignal): Promise<void> {
    const show = (value: T) => signal.aborted || setFetched({ value, by });
    for (let seen: string | undefined; !signal.aborted;) {
      if (seen === latest.tick) {
        await new Promise<void>((resolve) => (latest.wake = resolve));
        continue;
      }
      const [wanted, start] = [latest.tick, performance.now()];
      try {
        show(await by(signal, show));
        seen = wanted;
        const end = performance.now();
        while (performance.now() < end + (end - start) * REST[latest.isShown ? "shown" : "hidden"])
          await pause(REST_STEP_MS);
      } catch (error) {
        if (signal.aborted) return;
        setFetched((last) => ({ ...(last.by === by && last), by, error: messageOf(error) }));
        await pause(RETRY_MS);
      }
    }
  }

  useEffect(() => {
    latest.tick = tick;
    latest.wake();
  }, [tick]);
  useEffect(() => {
    const stop = new AbortController();
    if (load) void refresh(load, stop.signal);
    return () => stop.abort();
  }, [load]);
  return fetched.by === load ? fetched : {};
}
