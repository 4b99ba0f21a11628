export function virtualCluster(namespace: string, spec: object = {}, metadata: object = {}): any {
  return {
    apiVersion: 'leasehold.dev/v1alpha1',
    kind: 'VirtualCluster',
    metadata: { name: 'dev', namespace, ...metadata },
    spec: { version: '1.34', ...spec },
  }
}
