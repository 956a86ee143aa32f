import path from "node:path";
import type { Plan } from "./plan.ts";
import { bare, commandLine, word } from "./quoting.ts";

/** The first line of every file that `service install` may replace or remove. */
export const signature = "# Written by `regraft service install`, which replaces it.";

const systemPath = ["/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin"];

/** What any service manager can enforce, with no namespaces. */
const filters = `
# There is no MemoryDenyWriteExecute: V8 compiles code as it runs.
NoNewPrivileges=yes
LockPersonality=yes
RestrictAddressFamilies=AF_UNIX AF_INET AF_INET6 AF_NETLINK
RestrictNamespaces=yes
RestrictRealtime=yes
RestrictSUIDSGID=yes
SystemCallArchitectures=native
SystemCallFilter=@system-service @pkey
SystemCallErrorNumber=EPERM`;

const isolation = `PrivateDevices=yes
ProtectClock=yes
ProtectControlGroups=yes
ProtectHostname=yes
ProtectKernelLogs=yes
ProtectKernelModules=yes
ProtectKernelTunables=yes
ProtectProc=invisible
ProtectSystem=strict`;

/** Hides the homes and the shared /tmp, unless the service or its operator needs something that is in them. */
function sandbox({ dir, socket, node, command, writable, readable, lowPort }: Plan): string[] {
  const needs = (place: RegExp): boolean =>
    [dir, socket, node, command, ...writable, ...readable].some((file) => place.test(file));
  const sharesTmp = needs(/^(\/var)?\/tmp(\/|$)/);
  const capability = lowPort ? "CAP_NET_BIND_SERVICE" : "";
  return [
    isolation,
    `ProtectHome=${needs(/^\/((var\/)?home|root|run\/user)(\/|$)/) ? "read-only" : "yes"}`,
    `PrivateTmp=${sharesTmp ? "no" : "yes"}`,
    `ReadWritePaths=${[dir, ...writable, ...(sharesTmp ? ["/tmp"] : [])].map(word).join(" ")}`,
    `CapabilityBoundingSet=${capability}`,
    `AmbientCapabilities=${capability}`,
  ];
}

/** The account's own home may be hidden or read-only, and programs such as git and npm expect one to write in. */
const identity = (name: string, account: string): string => `
User=${account}
UMask=0027
StateDirectory=${name}
StateDirectoryMode=0700
RuntimeDirectory=${name}
RuntimeDirectoryMode=0700
Environment=HOME=%S/${name} XDG_RUNTIME_DIR=%t/${name}`;

export function renderUnit(plan: Plan): string {
  const { name, account, dir, node, command } = plan;
  const search = [...[path.dirname(node)].filter((folder) => !systemPath.includes(folder)), ...systemPath].join(":");
  const lines = [
    signature,
    `# Keep your own changes apart, with: systemctl${account ? "" : " --user"} edit ${name}

[Unit]
Description=Regraft workflows in ${bare(dir)}`,
    ...(account ? ["Wants=network-online.target", "After=network-online.target"] : []),
    `
[Service]
Type=notify
# The daemon reports through systemd-notify, which is a child process.
NotifyAccess=all
ExecStart=${commandLine(node, [command, "serve", "--dir", dir])}
ExecReload=/bin/sh -c 'kill -HUP "$$1"' reload $MAINPID
WorkingDirectory=${bare(dir)}
Environment=${word(`PATH=${search}`)}
SyslogIdentifier=${name}`,
    ...plan.credentials.map(([secret, file]) => `LoadCredential=${secret}:${bare(file)}`),
    `
Restart=on-failure
RestartSec=3
# A wrong configuration does not mend itself.
RestartPreventExitStatus=2
WatchdogSec=60
TimeoutStartSec=300
TimeoutStopSec=${plan.stopSeconds}
# Only the daemon gets SIGTERM, so that its plugins and commands can finish.
KillMode=mixed
# A plugin that runs out of memory fails its own steps, and no others.
OOMPolicy=continue
# A core dump would hold the secrets.
LimitCORE=0`,
    ...(account ? [identity(name, account), filters, ...sandbox(plan)] : [filters]),
    `
[Install]
WantedBy=${account ? "multi-user" : "default"}.target
`,
  ];
  return lines.join("\n");
}
