// The text of the replies that are under way. It is kept from the window's stream, so a run that is shown late has it all.

/** By run. `after` is the position of the step that the reply follows. @type {Map<string, {after: number, text: string}>} */
const replies = new Map();

/** @param {import("./timeline.js").RunEvent} event */
export function notePreview({ type, run, after, position, text }) {
  const known = replies.get(run);
  if (type === "text") replies.set(run, { after, text: (known && known.after === after ? known.text : "") + text });
  else if (known && (type === "retrying" || (position ?? 0) > known.after)) replies.delete(run);
}

/** Pieces are lost while the stream is down, so what came before is no longer the start of anything. */
export function forgetPreviews() {
  replies.clear();
}

/**
 * What the model has written since the step of `run` at `position`.
 * @type {(run: string, position: number) => string}
 */
export function previewOf(run, position) {
  const reply = replies.get(run);
  return reply && reply.after >= position ? reply.text : "";
}
