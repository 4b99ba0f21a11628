import { celAnnotation, celIsManager } from 'leasehold/sdk'
import { GUARD_NAME, UNSET } from '../labels.ts'
import { forbiddenLabels, OBJECT, orUnset, type Rule, ruleList, unlessAny, unlessEmpty, valueRule } from './rule.ts'

export const IS_MANAGER = celIsManager({ apiVersion: 'leasehold.dev/v1alpha1', plural: 'tenants', namespaced: false })

const ROUTES = ['httproutes', 'grpcroutes', 'tlsroutes']
const LONGEST_TOKEN_SECONDS = 3600

/** The API group of each resource that a rule names. */
export const RESOURCES_BY_GROUP: Record<string, string[]> = {
  '': ['persistentvolumeclaims', 'services', 'secrets', 'serviceaccounts/token'],
  'networking.k8s.io': ['ingresses', 'networkpolicies'],
  'gateway.networking.k8s.io': ['gateways', ...ROUTES],
  'rbac.authorization.k8s.io': ['rolebindings'],
  'leasehold.dev': ['workspaces', 'addons'],
}

/** A class can also be named by an older annotation, and some controllers prefer that. */
function classNames(field: string, annotation: string) {
  return (object: string) =>
    `[[string(${object}.spec.?${field}.orValue('')), string(${celAnnotation(object, annotation)})].filter(c, c != '')].map(named, size(named) > 0 ? named : ['${UNSET}'])[0]`
}

/** An object that names no host would answer for every host. */
function hostRule(resources: string[], values: (object: string) => string): Rule {
  const passes = "allowed.exists(suffix, suffix != '' && (v == suffix || v.endsWith('.' + suffix)))"
  return valueRule({ name: 'hosts', resources, values, passes, allows: 'every host must be named, and be at or under' })
}

function unlessBy(requester: string, rule: Rule): Rule {
  return { ...rule, kept: `${rule.kept} || ${requester}` }
}

const IS_OWN_ACCOUNT = `(${ruleList('bindings')} + [request.namespace]).exists(n, request.userInfo.username.startsWith('system:serviceaccount:' + n + ':'))`

const covers = (outer: string, inner: string) => `cidr(${outer}).containsCIDR(${inner})`

export const OBJECT_RULES: Rule[] = [
  unlessAny(
    valueRule({
      name: 'storageClasses',
      resources: ['persistentvolumeclaims'],
      values: classNames('storageClassName', 'volume.beta.kubernetes.io/storage-class'),
      allows: 'storageClassName must be one of',
    }),
  ),
  // The volume controller binds a claim by setting volumeName.
  unlessBy(
    "authorizer.group('').resource('persistentvolumes').check('update').allowed()",
    valueRule({
      name: 'volumeBinding',
      resources: ['persistentvolumeclaims'],
      values: (claim) =>
        `[string(${claim}.spec.?volumeName.orValue('')), has(${claim}.spec.selector) ? '(selector)' : '']`,
      passes: "v == '' || '*' in allowed",
      allows: 'a claim may not pick its volume by volumeName or selector; name a storage class',
      isSwitch: true,
    }),
  ),
  valueRule({
    name: 'serviceTypes',
    resources: ['services'],
    values: (service) => `[${service}.spec.type]`,
    allows: 'the type must be one of',
  }),
  valueRule({
    name: 'externalIPs',
    resources: ['services'],
    values: (service) =>
      `(${service}.spec.?externalIPs.orValue([]) + (has(${service}.spec.loadBalancerIP) ? [${service}.spec.loadBalancerIP] : []))`,
    passes: 'isIP(v) && allowed.exists(range, isCIDR(range) && cidr(range).containsIP(v))',
    allows: 'externalIPs and loadBalancerIP must be within',
  }),
  unlessAny(
    valueRule({
      name: 'ingressClasses',
      resources: ['ingresses'],
      values: classNames('ingressClassName', 'kubernetes.io/ingress.class'),
      allows: 'ingressClassName must be one of',
    }),
  ),
  valueRule({
    name: 'gatewayClasses',
    resources: ['gateways'],
    values: (gateway) => `[${gateway}.spec.gatewayClassName]`,
    allows: 'gatewayClassName must be one of',
  }),
  hostRule(
    ['ingresses'],
    (ingress) =>
      `(${ingress}.spec.?rules.orValue([]).map(r, ${orUnset('r.?host')}) + ${ingress}.spec.?tls.orValue([]).map(t, t.?hosts.orValue([]).join(',')).join(',').findAll('[^,]+') + ${celAnnotation(ingress, 'nginx.ingress.kubernetes.io/server-alias')}.findAll('[^,[:space:]]+') + (has(${ingress}.spec.defaultBackend) ? ['${UNSET}'] : []))`,
  ),
  hostRule(
    ROUTES,
    (route) => `(size(${route}.spec.?hostnames.orValue([])) > 0 ? ${route}.spec.hostnames : ['${UNSET}'])`,
  ),
  hostRule(['gateways'], (gateway) => `${gateway}.spec.listeners.map(l, ${orUnset('l.?hostname')})`),
  forbiddenLabels(['persistentvolumeclaims', 'services', 'ingresses', 'gateways', ...ROUTES]),
  // NetworkPolicies add up, so one of a member's could open what ours closes. Only managers may use our name.
  unlessBy(
    `request.name == '${GUARD_NAME}'`,
    unlessEmpty(
      valueRule({
        name: 'egress',
        resources: ['networkpolicies'],
        values: (policy) => `${policy}.spec.?egress.orValue([])`,
        passes: `size(v.?to.orValue([])) > 0 && v.to.all(peer, !has(peer.ipBlock) || allowed.all(denied, !${covers('peer.ipBlock.cidr', 'denied')} && !${covers('denied', 'peer.ipBlock.cidr')} || peer.ipBlock.?except.orValue([]).exists(e, ${covers('e', 'denied')})))`,
        allows: 'an egress rule must name its destinations, and may reach any except',
      }),
    ),
  ),
  unlessBy(
    IS_MANAGER,
    valueRule({
      name: 'bindings',
      resources: ['rolebindings'],
      values: (binding) => `${binding}.?subjects.orValue([])`,
      passes: `'*' in allowed || v.kind == 'ServiceAccount' && (v.?namespace.orValue(request.namespace) == request.namespace || v.namespace in allowed)`,
      allows:
        "add people to the Tenant's members; a binding may name only ServiceAccounts of the tenant's own namespaces",
      isSwitch: true,
    }),
  ),
  unlessAny({
    name: 'tokens',
    resources: ['secrets'],
    kept: `oldObject != null || ${OBJECT}.?type.orValue('') != 'kubernetes.io/service-account-token'`,
    allows: 'token Secrets never expire; use `kubectl create token`, for up to an hour',
    isSwitch: true,
  }),
  // A kubelet's tokens die with their pod. An account that could renew its own token would never lose access.
  unlessAny({
    name: 'tokens',
    resources: ['serviceaccounts/token'],
    kept: `${OBJECT}.spec.?expirationSeconds.orValue(0) <= ${LONGEST_TOKEN_SECONDS} && !${IS_OWN_ACCOUNT} || 'system:nodes' in request.userInfo.groups`,
    allows: "a token may last up to an hour, and the tenant's own ServiceAccounts may not request one",
    isSwitch: true,
  }),
  valueRule({
    name: 'workspaceClasses',
    resources: ['workspaces'],
    values: (workspace) => `[${workspace}.spec.class]`,
    allows: 'the class must be one of',
  }),
  valueRule({
    name: 'packages',
    resources: ['addons'],
    values: (addon) => `[${addon}.spec['package']]`,
    allows: 'the package must be one of',
  }),
]
