// The field for a message.

import { randomId } from "./api.js";
import { button, failure, fill, h } from "./dom.js";
import { drafted } from "./view.js";

/** @type {(file: File) => Promise<{name: string, data: string}>} */
const encoded = (file) =>
  new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve({ name: file.name, data: String(reader.result).split(",")[1] });
    reader.onerror = () => reject(new Error(`${file.name} cannot be read.`));
    reader.readAsDataURL(file);
  });

/**
 * The field for a message, which takes images and PDFs by paste and by drop.
 * @param {string} worker
 * @param {HTMLElement} fault
 * @param {(message: object, key: string) => Promise<void>} deliver
 * @returns {HTMLElement}
 */
export function composer(worker, fault, deliver) {
  const field = h("textarea", { rows: 2, class: "grow", placeholder: `Message ${worker}`, "aria-label": "Message" });
  const input = drafted(`message ${worker}`, field);
  const [send, attached] = [h("button", "primary", "Send"), h("div", "row")];
  /** @type {File[]} */
  let files = [];
  // The key stays until the server has answered, so that sending the same again starts no second run.
  let attempt = { text: "", key: "" };

  /** @type {(now: File[]) => void} */
  const attach = (now) => {
    files = now;
    attempt = { text: "", key: "" };
    fill(
      attached,
      files.map((file) => button(`Remove ${file.name}`, () => attach(files.filter((it) => it !== file)))),
    );
  };
  /** @type {(event: Event, data: ?DataTransfer) => void} */
  const take = (event, data) => {
    if (!data?.files.length) return;
    event.preventDefault();
    attach([...files, ...Array.from(data.files)]);
  };
  /** @type {(event: Event) => Promise<void>} */
  const submit = async (event) => {
    event.preventDefault();
    const [text, sent] = [input.value, files];
    if (send.disabled || !(text.trim() || sent.length)) return;
    if (!attempt.key || attempt.text !== text) attempt = { text, key: randomId() };
    send.disabled = true;
    try {
      await deliver({ task: text, attachments: await Promise.all(sent.map(encoded)) }, attempt.key);
      // What was typed meanwhile stays.
      if (input.value.startsWith(text)) input.value = input.value.slice(text.length);
      input.dispatchEvent(new Event("input"));
      attach(files.filter((file) => !sent.includes(file)));
      fill(fault);
    } catch (error) {
      fill(fault, failure(error));
    }
    send.disabled = false;
  };
  input.addEventListener(
    "keydown",
    (event) => event.key === "Enter" && !event.shiftKey && !event.isComposing && submit(event),
  );
  /** @type {import("./dom.js").Attributes} */
  const listeners = {
    submit,
    paste: (event) => take(event, event.clipboardData),
    drop: (event) => take(event, event.dataTransfer),
    dragover: (event) => event.preventDefault(),
  };
  return h("form", { class: "composer", ...listeners }, fault, attached, h("div", "row", input, send));
}
