# Velocity on Kubernetes. docs/guides/clusters.md explains each choice, and lists what to change.
apiVersion: v1
kind: ConfigMap
metadata:
  name: velocity
data:
  velocity.json: |
    {"Q": {"webserver": {
      "stopDelay": 10,
      "stopTimeout": 30,
      "admin": {"listen": "0.0.0.0:9090"},
      "proxy": {"trusted": ["10.0.0.0/8"]},
      "keepAlive": {"timeout": 75},
      "log": {"format": "json"},
      "php": {"values": {
        "session.save_handler": "redis",
        "session.save_path": "tcp://redis:6379",
        "redis.session.locking_enabled": 1,
        "redis.session.lock_expire": 30,
        "redis.session.lock_retries": -1
      }}
    }}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: velocity
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {app: velocity}
  template:
    metadata:
      labels: {app: velocity}
    spec:
      # More than stopDelay, stopTimeout and 3 s for leaving the cluster together.
      terminationGracePeriodSeconds: 45
      # Or the Service below would set VELOCITY_PORT to a URL, and the server would not start.
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        # A copy of packaging/container/seccomp.json in each node's /var/lib/kubelet/seccomp.
        # With `type: RuntimeDefault` the server runs too, on epoll.
        seccompProfile: {type: Localhost, localhostProfile: velocity.json}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app: velocity}
      containers:
        - name: velocity
          # Your application, on top of packaging/container/Containerfile.
          image: my-application:1
          # Every replica would run the scheduler, so jobs belong in a Deployment of their own.
          args: [--config=/etc/velocity/velocity.json, --instances=auto, --pin, --no-jobs]
          env:
            # Push messages and purges reach the other pods through this Redis:
            # kubectl create secret generic velocity --from-literal=redis=redis://:PASSWORD@redis:6379
            - name: VELOCITY_CLUSTER_REDIS
              valueFrom:
                secretKeyRef: {name: velocity, key: redis}
          ports:
            - {name: http, containerPort: 8080}
            - {name: admin, containerPort: 9090}
          # Equal requests and limits, in whole CPUs, get exclusive CPUs from the static CPU manager.
          resources:
            requests: {cpu: 2, memory: 1Gi}
            limits: {cpu: 2, memory: 1Gi}
          # Longer than warmupTimeout.
          startupProbe:
            httpGet: {path: /Q/health, port: admin}
            periodSeconds: 1
            failureThreshold: 90
          # Fails within stopDelay.
          readinessProbe:
            httpGet: {path: /Q/health, port: admin}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 2
          livenessProbe:
            httpGet: {path: /Q/live, port: admin}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 3
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: settings, mountPath: /etc/velocity, readOnly: true}
            - {name: temporary, mountPath: /tmp}
            - {name: spool, mountPath: /var/tmp}
      volumes:
        - {name: settings, configMap: {name: velocity}}
        - {name: temporary, emptyDir: {}}
        - {name: spool, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: velocity
spec:
  selector: {app: velocity}
  ports:
    - {name: http, port: 80, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: velocity
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: velocity}
