// What was chosen outlives a reload, and Back. The tab keeps it, under this page's fingerprint.

const FINGERPRINT = element("data").dataset.fingerprint;

// A browser may refuse its storage, and the page works without.
function recall() {
  try {
    return JSON.parse(sessionStorage.getItem(FINGERPRINT)) ?? {};
  } catch {
    return {};
  }
}

function rememberOnLeaving(describe) {
  window.onpagehide = document.onvisibilitychange = () => {
    try {
      sessionStorage.setItem(FINGERPRINT, JSON.stringify(describe()));
    } catch {}
  };
}
