import { UNSET } from '../labels.ts'
import {
  forbiddenLabels,
  OBJECT,
  OLD_OBJECT,
  orUnset,
  type Rule,
  ruleList,
  ruleText,
  unless,
  unlessAny,
  unlessEmpty,
  valueRule,
} from './rule.ts'

const resources = ['pods', 'pods/ephemeralcontainers']

const containers = (pod: string) =>
  `(${pod}.spec.containers + ${pod}.spec.?initContainers.orValue([]) + ${pod}.spec.?ephemeralContainers.orValue([]))`
const imageVolumes = (pod: string) => `${pod}.spec.?volumes.orValue([]).filter(volume, has(volume.image))`

/** The image `v` without tag or digest, spelled out as a container runtime reads it. */
const REPOSITORY = [
  "[v.find('^([^@/]*/)*[^@/:]*')]",
  ".map(r, r.matches('^([^/]*[.:A-Z][^/]*|localhost)/') ? r : 'docker.io/' + r)",
  ".map(r, r.startsWith('index.docker.io/') ? r.substring(6) : r)",
  ".map(r, r.matches('^docker[.]io/[^/]*$') ? 'docker.io/library/' + r.substring(10) : r)",
].join('')

const ALWAYS_TOLERATED = ['not-ready', 'unreachable', 'memory-pressure'].map((taint) => `'node.kubernetes.io/${taint}'`)

/** It has its pods tolerate every condition of a node. */
const IS_DAEMON_SET_CONTROLLER =
  "request.userInfo.username in ['system:serviceaccount:kube-system:daemon-set-controller', 'system:kube-controller-manager']"

/** What reaches no storage but the pod's own and its claims. Pod Security decides on hostPath. */
const PLAIN_VOLUME_FIELDS =
  'name projected configMap secret emptyDir persistentVolumeClaim downwardAPI ephemeral csi image hostPath'.split(' ')

/** Service meshes and the clouds' workload identities ask for up to a day. */
const LONGEST_POD_TOKEN_SECONDS = 86_400

const hasLabelKey = (pod: string) => `key in ${pod}.metadata.?labels.orValue({})`

/** Most pods have only such volumes, and tokens no longer than the one that Kubernetes mounts. */
export const HAS_USUAL_VOLUMES = `!has(object.spec.volumes) || object.spec.volumes.all(v, has(v.projected) ? v.projected.sources.all(s, !has(s.serviceAccountToken) || s.serviceAccountToken.expirationSeconds <= ${LONGEST_POD_TOKEN_SECONDS}) : has(v.configMap) || has(v.secret) || has(v.emptyDir) || has(v.persistentVolumeClaim))`
export const HAS_USUAL_TOLERATIONS = `has(object.spec.tolerations) && object.spec.tolerations.all(t, has(t.key) && t.key in [${ALWAYS_TOLERATED}])`
export const PLAIN_RESOURCES = "['cpu', 'memory', 'ephemeral-storage']"

export const POD_VARIABLES = { containers: containers(OBJECT), usualVolumes: HAS_USUAL_VOLUMES }

function className(name: 'priorityClasses' | 'runtimeClasses', field: string): Rule {
  const rule = valueRule({
    name,
    resources,
    values: (pod) => `[${orUnset(`${pod}.spec.?${field}`)}]`,
    allows: `${field} must be one of`,
  })
  return unless(`!has(object.spec.${field}) && ${ruleText(name)}.startsWith('${UNSET}')`, rule)
}

/** For a field that cannot change once the pod exists. */
function atCreation(name: Rule['name'], kept: string, allows: string, isSwitch = true): Rule {
  return { name, resources, kept: `${kept} || oldObject != null`, allows, isSwitch }
}

// These run for every pod, and each step of CEL costs a microsecond or so. So each starts with its cheapest way out.
export const POD_RULES: Rule[] = [
  unlessAny(
    unless(
      `variables.usualVolumes && [${ruleList('registries')}].all(allowed, variables.containers.all(c, allowed.exists(a, c.image.startsWith(a + '/')) || !c.image.contains('/') && 'docker.io/library' in allowed))`,
      valueRule({
        name: 'registries',
        resources,
        values: (pod) =>
          `(${containers(pod)}.map(c, c.?image.orValue('')) + ${imageVolumes(pod)}.map(volume, volume.image.?reference.orValue('')))`,
        passes: `${REPOSITORY}.all(r, allowed.exists(a, a == '*' || (r + '/').startsWith(a + '/')))`,
        allows: 'images may come only from',
      }),
    ),
  ),
  unless(
    `variables.usualVolumes && variables.containers.all(c, ${ruleText('pullPolicies')}.contains(c.imagePullPolicy))`,
    valueRule({
      name: 'pullPolicies',
      resources,
      values: (pod) =>
        `(${containers(pod)}.map(c, c.imagePullPolicy) + ${imageVolumes(pod)}.map(volume, volume.image.pullPolicy))`,
      allows: 'the image pull policy must be one of',
    }),
  ),
  className('priorityClasses', 'priorityClassName'),
  className('runtimeClasses', 'runtimeClassName'),
  unlessEmpty(
    atCreation('userNamespaces', `!${OBJECT}.spec.?hostUsers.orValue(true)`, 'pods must set hostUsers: false'),
  ),
  unlessEmpty(
    atCreation(
      'nodeSelector',
      `${ruleList('nodeSelector')}.all(pair, ${OBJECT}.spec.?nodeSelector.orValue({}).exists(key, key + '=' + ${OBJECT}.spec.nodeSelector[key] == pair))`,
      'nodeSelector must include',
      false,
    ),
  ),
  unless(
    '!has(object.spec.nodeName)',
    atCreation('nodeName', `${ruleText('nodeName')} == '*'`, 'pods may not set nodeName; use a nodeSelector'),
  ),
  unless(
    HAS_USUAL_TOLERATIONS,
    valueRule({
      name: 'tolerations',
      resources,
      values: (pod) =>
        `${pod}.spec.?tolerations.orValue([]).map(t, !(t.?key.orValue('') in [${ALWAYS_TOLERATED}]), t.?key.orValue('(all)') + (t.?operator.orValue('') == 'Exists' ? '' : '=' + t.?value.orValue('')))`,
      passes: `v in allowed || v.split('=')[0] in allowed || '*' in allowed || v.startsWith('node.kubernetes.io/') && ${IS_DAEMON_SET_CONTROLLER}`,
      allows: 'besides the standard ones, pods may tolerate only',
    }),
  ),
  // A device must always be in limits, and the API server copies it to requests.
  atCreation(
    'devices',
    `variables.containers.all(c, !has(c.resources.limits) || c.resources.limits.all(r, r in ${PLAIN_RESOURCES} || r in ${ruleList('devices')} || c.resources.limits[r] == '0'))`,
    'pods may ask only for devices that are in the budget',
    false,
  ),
  unlessEmpty({
    name: 'requiredLabels',
    resources,
    kept: `${ruleList('requiredLabels')}.all(key, ${hasLabelKey(OBJECT)} || oldObject != null && !(${hasLabelKey(OLD_OBJECT)}))`,
    allows: 'pods must have the labels',
  }),
  forbiddenLabels(resources),
  unless(
    'variables.usualVolumes',
    unlessAny(
      atCreation(
        'volumeBinding',
        `${OBJECT}.spec.volumes.all(volume, volume.all(field, field in ${JSON.stringify(PLAIN_VOLUME_FIELDS)}))`,
        'pods may mount storage only through a claim',
      ),
    ),
  ),
  unless(
    'variables.usualVolumes',
    unlessAny(
      atCreation(
        'tokens',
        `${OBJECT}.spec.volumes.all(volume, volume.?projected.?sources.orValue([]).all(source, source.?serviceAccountToken.?expirationSeconds.orValue(0) <= ${LONGEST_POD_TOKEN_SECONDS}))`,
        'a projected token may last up to a day',
      ),
    ),
  ),
]
