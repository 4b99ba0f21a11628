# Room for the morning rush, and for people coming back from lunch. It needs the component: see docs/capacity.md.
apiVersion: leasehold.dev/v1alpha1
kind: Headroom
metadata:
  name: office-hours
spec:
  class: default
  size: medium
  replicas: 1
  timeZone: Europe/Berlin
  leadMinutes: 10
  windows:
    - {days: [Mon, Tue, Wed, Thu, Fri], start: "08:00", end: "10:00", replicas: 30}
    - {days: [Mon, Tue, Wed, Thu, Fri], start: "12:30", end: "14:00", replicas: 10}
  prePull:
    images: [node:24]
