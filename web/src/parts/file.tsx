// A file is previewed as an image, a sound or text, and never as a document. No
// address that is made here could run in the console's origin if it were opened.
import { useEffect, useState } from "preact/hooks";
import { base64 } from "../client/client";
import type { Named } from "../client/types";
import { size } from "../format";
import { messageOf, useAction, useClient } from "../hooks";
import { Code, Foldable, Problem } from "./basics";
import { Icon } from "./icon";
import { Markdown } from "./markdown";

type FileEvent = Named<"artifact.created" | "message.file">;

const inertURL = (blob: Blob) => URL.createObjectURL(new Blob([blob], { type: "application/octet-stream" }));

const dataURL = async (blob: Blob) => `data:${blob.type};base64,${await base64(blob)}`;

export function saveFile(content: Blob, name: string) {
  const href = inertURL(content);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export function Download({ session, seq, name }: { session: string; seq?: number; name: string }) {
  const client = useClient();
  const action = useAction();
  const save = async () => saveFile(await client.file(session, seq), name);
  return (
    <>
      <button
        class="icon"
        aria-label={`Download ${name}`}
        title="Download"
        disabled={action.busy}
        onClick={() => action.run(save)}
      >
        <Icon name="download" />
      </button>
      <Problem>{action.error}</Problem>
    </>
  );
}

function previewKind({ file: { media_type: type = "", name = "", size = 0 } }: FileEvent) {
  if (type.startsWith("image/")) return "image";
  if (type.startsWith("audio/")) return "audio";
  if (size > 2e6) return undefined;
  if (type.startsWith("text/markdown") || name.endsWith(".md")) return "markdown";
  return /^text\/|json|xml|yaml|javascript/.test(type) ? "text" : undefined;
}

function Preview({ event }: { event: FileEvent }) {
  const client = useClient();
  const kind = previewKind(event);
  const [{ content, error }, setState] = useState<{ content?: string; error?: string }>({});
  useEffect(() => {
    if (!kind) return;
    const loaded = client.file(event.session_id, event.seq).then((blob) => {
      if (kind === "image") return dataURL(blob); // has no origin, even if it is SVG
      return kind === "audio" ? inertURL(blob) : blob.text();
    });
    loaded.then(
      (content) => setState({ content }),
      (error) => setState({ error: messageOf(error) }),
    );
    return () => void (kind === "audio" && loaded.then((url) => URL.revokeObjectURL(url)));
  }, [event]);

  if (!kind) return <p class="muted">This file has no preview. Download it to open it.</p>;
  if (content === undefined) return <Problem>{error}</Problem>;
  if (kind === "image") return <img src={content} alt={event.file.name} />;
  if (kind === "audio") return <audio controls src={content} />;
  return kind === "markdown" ? <Markdown text={content} /> : <Code text={content} />;
}

export function FileCard({ event, open }: { event: FileEvent; open?: boolean }) {
  const name = event.file.name ?? "file";
  const version = event.name === "artifact.created" && event.version > 1 ? `version ${event.version} · ` : "";
  const summary = (
    <>
      <Icon name="file" />
      <b>{name}</b>
      <small>
        {version}
        {size(event.file.size)}
      </small>
    </>
  );
  return (
    <div class="card file">
      <Foldable class="preview" summary={summary} open={open ?? (previewKind(event) === "image" && (event.file.size ?? 0) < 5e6)}>
        {() => <Preview event={event} />}
      </Foldable>
      <Download session={event.session_id} seq={event.seq} name={name} />
    </div>
  );
}
