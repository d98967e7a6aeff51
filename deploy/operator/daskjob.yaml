# One sweep on the Dask Kubernetes operator, which removes the cluster when the sweep is done.
# Put your image below, and first make the three objects that docs/kubernetes.md lists:
# the Secret brca-tls, the ConfigMap brca-sweep and the claim brca-data.
apiVersion: kubernetes.dask.org/v1
kind: DaskJob
metadata:
  name: brca
spec:
  job:
    spec:
      automountServiceAccountToken: false
      # OnFailure would repeat a sweep with bad input for ever, and keep its cluster all the while.
      restartPolicy: Never
      securityContext: &pod-security
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: launcher
          image: &image REGISTRY/lcurve:VERSION
          args: [lcurve, run, /data/.sweep.toml, --wait-for-lease, --wait-for-cluster]
          env:
            # The operator would otherwise set an address without TLS.
            - &address {name: DASK_SCHEDULER_ADDRESS, value: "tls://brca-scheduler:8786"}
            - &encrypt {name: DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION, value: "True"}
            - &authority {name: DASK_DISTRIBUTED__COMM__TLS__CA_FILE, value: /tls/ca.crt}
            - {name: DASK_DISTRIBUTED__COMM__TLS__CLIENT__CERT, value: /tls/tls.crt}
            - {name: DASK_DISTRIBUTED__COMM__TLS__CLIENT__KEY, value: /tls/tls.key}
          securityContext: &container-security
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          resources:
            limits: {cpu: "1", memory: 4Gi}
          volumeMounts:
            - &tmp-mount {name: tmp, mountPath: /tmp}
            - &tls-mount {name: tls, mountPath: /tls, readOnly: true}
            - {name: data, mountPath: /data}
            - {name: sweep, mountPath: /data/.sweep.toml, subPath: sweep.toml, readOnly: true}
      volumes:
        - &tmp {name: tmp, emptyDir: {}}
        - &tls {name: tls, secret: {secretName: brca-tls, defaultMode: 288}}
        - {name: data, persistentVolumeClaim: {claimName: brca-data}}
        - {name: sweep, configMap: {name: brca-sweep}}
  cluster:
    spec:
      scheduler:
        spec:
          automountServiceAccountToken: false
          securityContext: *pod-security
          containers:
            - name: scheduler
              image: *image
              args:
                - dask
                - scheduler
                - --protocol=tls
                - --host=0.0.0.0
                - --port=8786
                - --no-dashboard
                - --dashboard-address=0.0.0.0:8787
              env:
                - *encrypt
                - *authority
                - {name: DASK_DISTRIBUTED__COMM__TLS__SCHEDULER__CERT, value: /tls/tls.crt}
                - {name: DASK_DISTRIBUTED__COMM__TLS__SCHEDULER__KEY, value: /tls/tls.key}
                - {name: DASK_DISTRIBUTED__SCHEDULER__HTTP__ROUTES, value: "['distributed.http.health']"}
              ports:
                - {name: tcp-comm, containerPort: 8786, protocol: TCP}
                - {name: http-dashboard, containerPort: 8787, protocol: TCP}
              readinessProbe:
                httpGet: {path: /health, port: http-dashboard}
              securityContext: *container-security
              resources:
                limits: {cpu: "1", memory: 2Gi}
              volumeMounts: [*tmp-mount, *tls-mount]
          volumes: [*tmp, *tls]
        service:
          type: ClusterIP
          selector: {dask.org/cluster-name: brca, dask.org/component: scheduler}
          ports:
            - {name: tcp-comm, port: 8786, targetPort: tcp-comm, protocol: TCP}
            - {name: http-dashboard, port: 8787, targetPort: http-dashboard, protocol: TCP}
      worker:
        replicas: 2
        spec:
          automountServiceAccountToken: false
          securityContext: *pod-security
          containers:
            - name: worker
              image: *image
              args:
                - dask
                - worker
                - --protocol=tls
                - --host=$(POD_IP)
                - --name=$(DASK_WORKER_NAME)
                - --nthreads=1
                - --memory-limit=4GiB
                - --local-directory=/tmp
                - --no-dashboard
                - --dashboard-address=127.0.0.1:0
              env:
                - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
                - *address
                - *encrypt
                - *authority
                - {name: DASK_DISTRIBUTED__COMM__TLS__WORKER__CERT, value: /tls/tls.crt}
                - {name: DASK_DISTRIBUTED__COMM__TLS__WORKER__KEY, value: /tls/tls.key}
              securityContext: *container-security
              resources:
                limits: {cpu: "1", memory: 4352Mi}
              volumeMounts: [*tmp-mount, *tls-mount]
          volumes: [*tmp, *tls]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: brca
spec:
  podSelector:
    matchLabels: {dask.org/cluster-name: brca}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {dask.org/cluster-name: brca}
