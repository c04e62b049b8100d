// What outlasts a reload, in this tab only. Where storage is turned off or full, nothing does.

/** @param {string} key */
export function recall(key) {
  try {
    return sessionStorage.getItem(`slotwise.${key}`);
  } catch {
    return null;
  }
}

/**
 * @param {string} key
 * @param {string} text
 */
export function remember(key, text) {
  try {
    sessionStorage.setItem(`slotwise.${key}`, text);
  } catch {
    // The page works without it.
  }
}

/** Drops all that is stored, and starts the page afresh, so that it keeps nothing in memory either. */
export function forgetAll() {
  try {
    for (const key of Object.keys(sessionStorage)) if (key.startsWith("slotwise.")) sessionStorage.removeItem(key);
  } catch {
    // Then nothing was stored.
  }
  history.replaceState(null, "", location.pathname);
  location.reload();
}
