# The console's image and chart, and `make acceptance`, on kind with Fission's published chart and images.
name: acceptance

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  acceptance:
    name: Fission ${{ matrix.fission }}, ${{ matrix.tenancy }} tenancy
    runs-on: ubuntu-latest
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        include:
          # 1.22 has no other tenancy.
          - { fission: 1.22.0, tenancy: static }
          - { fission: 1.27.0, tenancy: static }
          - { fission: 1.27.0, tenancy: dynamic }
    env:
      FISSION: ${{ matrix.fission }}
      TENANCY: ${{ matrix.tenancy }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: pulumi/actions@v6
      - uses: azure/setup-helm@v5.0.0
        with:
          version: v4.2.2
      # Versions that Fission 1.27's own workflows use. Fission 1.22's test Kubernetes 1.34 too.
      - uses: helm/kind-action@v1.14.0
        with:
          version: v0.32.0
          node_image: kindest/node:v1.34.8
          kubectl_version: v1.34.8
          cluster_name: kind

      - name: Build the image
        run: |
          docker build --tag fission-console:acceptance .
          kind load docker-image fission-console:acceptance

      - name: Install Fission
        run: |
          kubectl create --kustomize "github.com/fission/fission/crds/v1?ref=v$FISSION"
          helm repo add fission-charts https://fission.github.io/fission-charts
          tenancy=()
          if [ "$TENANCY" != static ]; then tenancy=(--set "tenancy.mode=$TENANCY"); fi
          helm install fission fission-charts/fission-all --version "$FISSION" --namespace fission --create-namespace \
            --values .github/acceptance/fission.yaml "${tenancy[@]}" --wait --timeout 10m

      - name: Start PostgreSQL
        run: |
          kubectl create deployment postgres --image postgres:17 --port 5432
          kubectl set env deployment/postgres POSTGRES_PASSWORD=acceptance
          kubectl expose deployment postgres
          kubectl rollout status deployment/postgres --timeout 5m
          timeout 120 bash -c 'until kubectl exec deployment/postgres -- pg_isready --host 127.0.0.1; do sleep 2; done'

      - name: Install the console
        run: |
          kubectl create namespace fission-console
          kubectl label namespace fission-console pod-security.kubernetes.io/enforce=restricted
          helm install fission-console charts/fission-console --namespace fission-console \
            --values .github/acceptance/console.yaml --set "tenancy=$TENANCY" --wait --timeout 5m

      - name: Run the console's doctor
        run: kubectl --namespace fission-console exec deployment/fission-console -- fission-console doctor

      - name: Deploy and call a function through the installed console
        run: |
          kubectl --namespace fission-console port-forward service/fission-console 8090:80 &
          trap 'kill $!' EXIT
          call() { curl --silent --show-error --fail-with-body --max-time 600 "$@"; }
          call --retry 10 --retry-all-errors http://localhost:8090/console/ > /dev/null
          call http://localhost:8090/console/api/functions --header 'X-Test-Sub: acceptance' \
            --json '{"name": "hello", "language": "python", "route": "/hello", "code": "def main():\n    return \"hello\"\n"}' \
            | tee "$RUNNER_TEMP/function.json"
          call --retry 5 --retry-all-errors "$(jq --raw-output .url "$RUNNER_TEMP/function.json")" | grep 'hello$'

      # The suite runs a console of its own.
      - name: Uninstall the console
        run: helm uninstall fission-console --namespace fission-console --wait

      - name: Run the acceptance suite
        run: ACCEPTANCE_TEST=1 KUBECONFIG="$HOME/.kube/config" make acceptance ARGS="--basetemp=$RUNNER_TEMP/pytest"

      - name: Collect logs
        if: failure()
        run: |
          set +e
          logs="$RUNNER_TEMP/logs"
          mkdir "$logs"
          kubectl get pods,events --all-namespaces --output wide | tee "$logs/pods-and-events.txt"
          kubectl get environments,packages,functions,httptriggers --all-namespaces --output yaml > "$logs/fission.yaml"
          find "$RUNNER_TEMP/pytest" -name console.log -exec cp {} "$logs" \;
          kind export logs "$logs/kind"
      - uses: actions/upload-artifact@v4
        if: failure()
        with:
          name: logs-${{ matrix.fission }}-${{ matrix.tenancy }}
          path: ${{ runner.temp }}/logs
          retention-days: 7
