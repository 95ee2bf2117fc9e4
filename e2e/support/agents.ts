// Points the pinned Claude and Codex at the scripted model, with a scratch home and no other network traffic.

import { mkdirSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";

/** Writes the agents' configuration to `home`, and returns the environment in which to run them. */
export function configureAgents(home: string, modelUrl: string): NodeJS.ProcessEnv {
  mkdirSync(join(home, ".codex"));
  writeFileSync(
    join(home, ".codex/config.toml"),
    `model = "scripted"
    model_provider = "scripted"
    check_for_update_on_startup = false
    analytics.enabled = false
    feedback.enabled = false
    otel.metrics_exporter = "none"
    features = { plugins = false, remote_plugin = false, apps = false, daemon_auto_start = false }
    model_providers.scripted = { name = "scripted", base_url = "${modelUrl}/v1", wire_api = "responses" }`,
  );
  const programDirectory = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "midturn/agents/bin");
  return {
    HOME: home,
    PATH: `${programDirectory}:${dirname(process.execPath)}:/usr/bin:/bin`,
    ANTHROPIC_BASE_URL: modelUrl,
    ANTHROPIC_API_KEY: "none",
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    DISABLE_TELEMETRY: "1",
    DISABLE_AUTOUPDATER: "1",
  };
}
