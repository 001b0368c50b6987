// Preact hooks for loading data, and for guarding against double taps.

import { useEffect, useLayoutEffect, useRef, useState } from "../vendor/hooks.js";
import { toast } from "./toast.js";

const RETRY_MS = 2000;
const SETTLE_MS = 1000;

/**
 * Returns what `load` last gave, and runs it again when `key` changes or after it has failed.
 * Loads never overlap, so a slow one is not piled upon, and the latest key's ends the series.
 * @param {() => Promise<any>} load
 */
export function useLoad(load, key) {
  const [loaded, setLoaded] = useState(/** @type {{ key?: any, data?: any }} */ ({}));
  const isBusy = useRef(false);
  useLayoutEffect(() => {
    if (isBusy.current || ("key" in loaded && loaded.key === key)) return;
    isBusy.current = true;
    const finish = (result) => {
      isBusy.current = false;
      setLoaded(result);
    };
    load().then(
      (data) => finish({ key, data }),
      (failure) => {
        // A lost connection and a lost sign-in have their banner already.
        if (![0, 401].includes(failure.status)) toast(failure.message);
        setTimeout(finish, RETRY_MS, { data: loaded.data });
      },
    );
  }, [key, loaded]);
  return loaded.data;
}

/**
 * Whether `key` has stayed the same for long enough to be read. A button that waits for this
 * ignores a tap that was meant for what stood in its place a moment ago.
 */
export function useSettled(key = "", delayMs = SETTLE_MS) {
  const [settled, setSettled] = useState(/** @type {string | undefined} */ (undefined));
  useEffect(() => {
    const timer = setTimeout(setSettled, delayMs, key);
    return () => {
      clearTimeout(timer);
      setSettled(undefined);
    };
  }, [key]);
  return settled === key;
}
