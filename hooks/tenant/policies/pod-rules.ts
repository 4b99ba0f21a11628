import {
  forbiddenLabels,
  OBJECT,
  OLD_OBJECT,
  orUnset,
  type Rule,
  ruleList,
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

export const POD_RULES: Rule[] = [
  unlessAny(
    valueRule({
      name: 'registries',
      resources,
      values: (pod) =>
        `(${containers(pod)}.map(c, c.?image.orValue('')) + ${imageVolumes(pod)}.map(volume, volume.image.?reference.orValue('')))`,
      passes: `${REPOSITORY}.all(r, allowed.exists(a, a == '*' || (r + '/').startsWith(a + '/')))`,
      allows: 'images may come only from',
    }),
  ),
  valueRule({
    name: 'pullPolicies',
    resources,
    values: (pod) =>
      `(${containers(pod)}.map(c, c.imagePullPolicy) + ${imageVolumes(pod)}.map(volume, volume.image.pullPolicy))`,
    allows: 'the image pull policy must be one of',
  }),
  valueRule({
    name: 'priorityClasses',
    resources,
    values: (pod) => `[${orUnset(`${pod}.spec.?priorityClassName`)}]`,
    allows: 'priorityClassName must be one of',
  }),
  valueRule({
    name: 'runtimeClasses',
    resources,
    values: (pod) => `[${orUnset(`${pod}.spec.?runtimeClassName`)}]`,
    allows: 'runtimeClassName must be one of',
  }),
  unlessEmpty({
    name: 'userNamespaces',
    resources,
    kept: `oldObject != null || !${OBJECT}.spec.?hostUsers.orValue(true)`,
    allows: 'pods must set hostUsers: false',
    isSwitch: true,
  }),
  unlessEmpty({
    name: 'nodeSelector',
    resources,
    kept: `oldObject != null || ${ruleList('nodeSelector')}.all(pair, ${OBJECT}.spec.?nodeSelector[?pair.split('=')[0]] == optional.of(pair.split('=')[1]))`,
    allows: 'nodeSelector must include',
  }),
  unlessAny({
    name: 'nodeName',
    resources,
    kept: `oldObject != null || !has(${OBJECT}.spec.nodeName)`,
    allows: 'pods may not set nodeName; use a nodeSelector',
    isSwitch: true,
  }),
  valueRule({
    name: 'tolerations',
    resources,
    values: (pod) =>
      `${pod}.spec.?tolerations.orValue([]).map(t, !(t.?key.orValue('') in [${ALWAYS_TOLERATED}]), t.?key.orValue('(all)') + (t.?operator.orValue('') == 'Exists' ? '' : '=' + t.?value.orValue('')))`,
    passes: `v in allowed || v.split('=')[0] in allowed || '*' in allowed || v.startsWith('node.kubernetes.io/') && ${IS_DAEMON_SET_CONTROLLER}`,
    allows: 'besides the standard ones, pods may tolerate only',
  }),
  {
    name: 'devices',
    resources,
    // A device must always be in limits, and the API server copies it to requests.
    kept: `oldObject != null || ${containers(OBJECT)}.all(c, c.?resources.?limits.orValue({}).all(r, !r.contains('/') && !r.startsWith('hugepages-') || r in ${ruleList('devices')} || c.resources.limits[r] == '0'))`,
    allows: 'pods may ask only for devices that are in the budget',
  },
  unlessEmpty({
    name: 'requiredLabels',
    resources,
    kept: `${ruleList('requiredLabels')}.all(key, ${hasLabelKey(OBJECT)} || oldObject != null && !(${hasLabelKey(OLD_OBJECT)}))`,
    allows: 'pods must have the labels',
  }),
  forbiddenLabels(resources),
  unlessAny({
    name: 'volumeBinding',
    resources,
    kept: `oldObject != null || ${OBJECT}.spec.?volumes.orValue([]).all(volume, volume.all(field, field in ${JSON.stringify(PLAIN_VOLUME_FIELDS)}))`,
    allows: 'pods may mount storage only through a claim',
    isSwitch: true,
  }),
  unlessAny({
    name: 'tokens',
    resources,
    kept: `oldObject != null || ${OBJECT}.spec.?volumes.orValue([]).all(volume, volume.?projected.?sources.orValue([]).all(source, source.?serviceAccountToken.?expirationSeconds.orValue(0) <= ${LONGEST_POD_TOKEN_SECONDS}))`,
    allows: 'a projected token may last up to a day',
    isSwitch: true,
  }),
]
