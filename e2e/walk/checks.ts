// After a walk, the pages, the API and the model's requests must agree, and no typed word may be missing.

import { expect } from "@playwright/test";
import type { MessageOverview, Server, SessionOverview } from "../support/server.ts";
import type { Tab } from "./environment.ts";
import { listWords } from "./ledger.ts";
import type { Walk } from "./walk.ts";

const POLL_OPTIONS = { intervals: [20, 50, 100], timeout: 30_000 };
const PROBE_TEXT = "Probe";

interface DeletedRow {
  message: { content: MessageOverview };
}

/** The parts of a page's initial data that the API does not have. */
interface RenderedSession {
  draft: { content: MessageOverview };
  snapshot: { state: { deleted: { queued?: { row: DeletedRow }; returned?: DeletedRow }[] } };
}

type Location = [name: string, text: string];

const isMessageRow = ({ kind }: { kind: string }) => kind === "user" || kind === "steer";
const normalizeText = (text: string) => listWords(text).join(" ") || text.trim();

function formatMessage({ text = "", attachments = [] }: Partial<MessageOverview>): string {
  return `${attachments.map(({ name }) => name).join(" ")} ${text}`;
}

async function getRenderedSession(server: Server, session: string): Promise<RenderedSession> {
  const html = await server.fetchText("GET", `/s/${session}`);
  return JSON.parse(html.match(/<script id="boot"[^>]*>(.*?)<\/script>/s)?.[1] ?? "").open;
}

/** Denies every approval until the session is idle. */
async function finishRuns(server: Server, session: string) {
  await expect(async () => {
    const { run, approval } = await server.getOverview(session);
    if (approval) await server.sendCommand(session, { type: "approve", request: approval.id, allow: false });
    expect(run).toBeNull();
  }).toPass(POLL_OPTIONS);
}

/** Waits until `tab` has sent all its commands, and has no open edit. */
async function finishInput(walk: Walk, tab: Tab) {
  await expect(async () => {
    await tab.page.evaluate(() => instrument.readView().isSettled && instrument.endEdit());
    expect(await tab.page.evaluate(() => instrument.readView()), tab.name).toMatchObject({
      isSettled: true,
      isEditing: false,
    });
  }).toPass(POLL_OPTIONS);
  walk.log.push(`${tab.name}: finish → ${await walk.collectEvents(tab)}`);
}

async function checkPage({ name, page }: Tab, overview: SessionOverview, draft: MessageOverview) {
  const view = await page.evaluate(() => instrument.readView());
  const formatRow = (kind: string, text: string) =>
    isMessageRow({ kind }) || kind === "text" ? `${kind}: ${normalizeText(text)}` : kind;
  const rows = view.rows.map(([kind, text]) => formatRow(kind, text));
  const expectedRows = overview.timeline.map((row) => formatRow(row.kind, formatMessage(row)));
  const { isSettled, isEditing, hasApproval, hasStop, pending } = view;
  expect(
    {
      ...{ isSettled, isEditing, hasApproval, hasStop, pending, rows },
      draft: normalizeText(view.composer),
      queue: view.queue.map(normalizeText),
      returned: view.returned.map(normalizeText),
    },
    `the page of ${name} agrees with the API`,
  ).toEqual({
    ...{ isSettled: true, isEditing: false, hasApproval: false, hasStop: false, pending: [] },
    rows: view.hasOlderRows ? expectedRows.slice(-rows.length) : expectedRows,
    draft: normalizeText(formatMessage(draft)),
    // A row's preview names its files only if it has no text.
    queue: overview.queue.map((row) => normalizeText(row.text.trim() || formatMessage(row))),
    returned: overview.returned.map((row) => normalizeText(formatMessage(row))),
  });
}

/** Waits until every tab agrees with the server about `session`, and returns the text in each of its locations. */
async function checkSession(walk: Walk, session: string): Promise<Location[]> {
  const { server, tabs } = walk.environment;
  for (const tab of tabs) {
    await walk.openSession(tab, session);
    await finishInput(walk, tab);
  }
  await finishRuns(server, session);
  await server.sendCommand(session, { type: "send", text: `${PROBE_TEXT} ${session}` });
  await finishRuns(server, session);

  let locations: Location[] = [];
  await expect(async () => {
    const overview = await server.getOverview(session);
    const { draft, snapshot } = await getRenderedSession(server, session);
    await Promise.all(tabs.map((tab) => checkPage(tab, overview, draft.content)));
    const { timeline, queue, returned } = overview;
    const deleted = snapshot.state.deleted.map(
      ({ queued, returned }) => (queued?.row ?? returned)?.message.content ?? {},
    );
    const messages = { timeline: timeline.filter(isMessageRow), queue, returned, deleted, draft: [draft.content] };
    locations = Object.entries(messages).map(([name, list]) => [name, list.map(formatMessage).join(" ")]);
  }).toPass(POLL_OPTIONS);
  return locations;
}

/** The probe's request has the timeline's messages in order, and every other request has a prefix of them. */
async function checkModelRequests({ environment: { model, server }, sessions }: Walk) {
  const listTypedWords = (text: string) => listWords(text).filter((word) => word.startsWith("w"));
  const conversations = (await model.waitForRequests()).map(({ messages }) =>
    messages.flatMap(({ role, text }) => (role === "user" ? text : [])).join("\n"),
  );
  const timelines: string[] = [];
  for (const session of sessions) {
    const timeline = (await server.getOverview(session)).timeline.filter(isMessageRow).map(formatMessage).join("\n");
    const conversation = conversations.findLast((text) => text.includes(`${PROBE_TEXT} ${session}`)) ?? "";
    expect(conversation, "the model received the probe").toContain(PROBE_TEXT);
    expect(listTypedWords(conversation), "the model's conversation is the timeline").toEqual(listTypedWords(timeline));
    expect(new Set(listWords(conversation)), "the model has the timeline's files").toEqual(
      new Set(listWords(timeline)),
    );
    timelines.push(listTypedWords(timeline).join(" "));
  }
  const isInTimeline = (words: string) => timelines.some((timeline) => timeline.startsWith(words));
  const requestWords = conversations.map((conversation) => listTypedWords(conversation).join(" "));
  expect(
    requestWords.filter((words) => !isInTimeline(words)),
    "requests that no timeline shows",
  ).toEqual([]);
}

export async function checkWalk(walk: Walk) {
  await walk.removeFaults();
  const locations: Location[] = [];
  for (const session of walk.sessions) locations.push(...(await checkSession(walk, session)));
  walk.log.push(...locations.map(([name, text]) => `${name}: ${listWords(text).join(" ")}`));
  expect(walk.ledger.listViolations(locations), "each typed word is in exactly one location").toEqual([]);
  await checkModelRequests(walk);
  expect(walk.environment.errors).toEqual([]);
}
