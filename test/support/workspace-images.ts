import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { DEFAULT_CLASS } from '../../hooks/workspace/default-class.ts'
import type { LocalCluster } from './local-cluster.ts'
import { buildOurImage, nodeWithNpm, standIn } from './local-cluster-images.ts'

/** A Debian 12 root from `debootstrap --variant=minbase`, with the packages that the Dockerfile's agent stage installs, and sudo. */
const DEBIAN = process.env.LEASEHOLD_TEST_DEBIAN ?? ''
/** A conda-forge environment that has code-server. */
const CODE_SERVER = process.env.LEASEHOLD_TEST_CODE_SERVER ?? ''

export const EDITOR = DEFAULT_CLASS.editors[0] as { image: string; path: string; command: string }
/** Like `node` or `maven`: it expects root, adds to PATH, and exits at once. */
export const STOCK_IMAGE = 'localhost/stock:1'
/** No Git, no bash, no glibc and no /etc/passwd. */
export const BARE_IMAGE = 'localhost/busybox:1'

/** Why workspaces with an agent cannot run here, for tap's `skip`. */
export function workspaceImagesMissing(): string | false {
  if (!DEBIAN || !['sbin/sshd', 'bin/git-lfs', 'bin/sudo'].every((program) => existsSync(join(DEBIAN, 'usr', program))))
    return 'LEASEHOLD_TEST_DEBIAN names no Debian root with sshd, git-lfs and sudo'
  return !existsSync(join(CODE_SERVER, 'share/code-server')) && 'LEASEHOLD_TEST_CODE_SERVER names no code-server'
}

export function debian(cluster: LocalCluster): Promise<string> {
  // There is no network, so this apt-get only checks that what it is asked to install is there.
  const aptGet = '#!/bin/sh\\nshift\\nfor a; do case $a in -*) ;; *) dpkg -s $a >/dev/null || exit; esac; done\\n'
  return standIn(cluster, 'debian', {
    copies: Object.fromEntries(['usr', 'etc', 'var/lib/dpkg'].map((folder) => [`/${folder}`, join(DEBIAN, folder)])),
    lines: [
      'RUN ["/usr/bin/busybox", "ln", "-s", "usr/bin", "usr/sbin", "usr/lib", "usr/lib64", "/"]',
      'ENV PATH=/usr/local/bin:/usr/sbin:/usr/bin',
      'RUN mkdir -p /root /home /run /opt && mkdir -pm 1777 /tmp /var/tmp && useradd -u 1000 node',
      `RUN printf '${aptGet}' >/usr/local/bin/apt-get && chmod +x /usr/local/bin/apt-get`,
    ],
  })
}

export async function loadAgentImage(cluster: LocalCluster): Promise<void> {
  const bases = { 'docker.io/library/node:24-bookworm-slim': await nodeWithNpm(cluster, await debian(cluster)) }
  await buildOurImage(cluster, DEFAULT_CLASS.agentImage, { target: 'agent', bases })
}

/** The real code-server, laid out and named as the default class expects its image to be. */
async function loadEditorImage(cluster: LocalCluster): Promise<void> {
  const image = await standIn(cluster, 'code-server', {
    from: await debian(cluster),
    copies: {
      [EDITOR.path]: join(CODE_SERVER, 'share/code-server'),
      [`${EDITOR.path}/conda/bin/node`]: join(CODE_SERVER, 'bin/node'),
      [`${EDITOR.path}/conda/lib`]: join(CODE_SERVER, 'lib'),
    },
    lines: [`RUN ln -sf ../conda/bin/node ${EDITOR.path}/lib/node`],
  })
  await cluster.load(image, EDITOR.image)
}

export async function loadWorkspaceImages(cluster: LocalCluster): Promise<void> {
  await loadAgentImage(cluster)
  await loadEditorImage(cluster)
  const stock = await standIn(cluster, 'stock', {
    from: await debian(cluster),
    lines: [
      "RUN mkdir -p /opt/sdk/bin /home/dev && printf '#!/bin/sh\\necho sdk 1.0\\n' >/opt/sdk/bin/sdk && chmod +x /opt/sdk/bin/sdk",
      'RUN rm /usr/bin/sudo /usr/bin/git-lfs /etc/gitconfig',
      'RUN echo from-the-image >/home/dev/.toolrc',
      'ENV PATH=/opt/sdk/bin:/usr/local/bin:/usr/bin',
      'ENTRYPOINT ["sdk"]',
    ],
  })
  await cluster.load(stock, STOCK_IMAGE)
}
