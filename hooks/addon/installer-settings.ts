import { DnsName, defineKind, MapOf, Quantity, type Static, Type } from 'leasehold/sdk'
import { Scheduling } from '../workspace/class.ts'
import { API_VERSION } from './package.ts'

/** A cluster has one AddonInstaller, of this name. */
export const INSTALLER_NAME = 'default'

const text = (description: string) => Type.Optional(Type.String({ minLength: 1, description }))

const InstallerSpec = Type.Object({
  image: Type.String({
    minLength: 1,
    default: 'localhost/leasehold-installer:0.1.0',
    description: 'Built by `docker build --target installer`.',
  }),
  imagePullSecrets: Type.Optional(Type.Array(DnsName(), { description: "Secrets in each Job's namespace." })),
  resources: Type.Object(
    {
      requests: MapOf(Quantity(), { default: { cpu: '100m', memory: '128Mi' }, description: 'What is reserved.' }),
      limits: MapOf(Quantity(), { default: { memory: '512Mi' }, description: 'The most that may be used.' }),
    },
    { default: {}, description: "A Job's resources. They count against the tenant's budget while it runs." },
  ),
  labels: Type.Optional(MapOf(Type.String(), { description: "Labels for the Jobs' pods." })),
  ...Scheduling,
  proxy: Type.Optional(
    Type.Object(
      {
        http: text('The proxy for HTTP.'),
        https: text('The proxy for HTTPS.'),
        noProxy: Type.Optional(Type.Array(Type.String(), { description: 'Hosts to reach directly.' })),
      },
      { description: 'For downloading charts. Every user of the cluster can read it.' },
    ),
  ),
  certificateAuthorities: text('Private authorities of chart repositories, in PEM, trusted beside the public ones.'),
})
export type InstallerSpec = Static<typeof InstallerSpec>

export const AddonInstaller = defineKind({
  apiVersion: API_VERSION,
  kind: 'AddonInstaller',
  plural: 'addoninstallers',
  namespaced: false,
  description: 'How the Jobs that install add-ons run.',
  spec: InstallerSpec,
  rules: [{ rule: `self.metadata.name == '${INSTALLER_NAME}'`, message: `the name must be ${INSTALLER_NAME}` }],
  columns: [{ name: 'Image', jsonPath: '.spec.image' }],
  shipped: { [INSTALLER_NAME]: {} },
})
