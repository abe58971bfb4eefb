openapi: 3.1.0
info:
  title: packgate
  summary: A gated model registry.
  version: 0.1.0
paths:
  /packs/production:
    get:
      tags:
      - packs and releases
      summary: Get Production
      description: With `wait`, it answers when the alias is no longer what If-None-Match, or its own first look,
        saw.
      operationId: get_production
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Production'
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '304':
          description: The alias has not moved
      security:
      - HTTPBearer:
        - read
        - serve
      parameters:
      - name: model
        in: query
        schema:
          default: default
          title: Model
          type: string
      - name: variant
        in: query
        schema:
          anyOf:
          - minLength: 1
            type: string
          - type: 'null'
          description: Answer with the pack's variant of this name.
          title: Variant
      - name: wait
        in: query
        schema:
          default: 0
          maximum: 300
          minimum: 0
          title: Wait
          type: number
      - name: If-None-Match
        in: header
        schema:
          type: string
  /packs/candidate:
    get:
      tags:
      - packs and releases
      summary: Get Candidate
      description: The newest pack that waits with a passing report. `release` is the one that it would replace.
      operationId: get_candidate
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Production'
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '304':
          description: The candidate has not changed
      security:
      - HTTPBearer:
        - read
        - serve
      parameters:
      - name: model
        in: query
        schema:
          default: default
          title: Model
          type: string
      - name: variant
        in: query
        schema:
          anyOf:
          - minLength: 1
            type: string
          - type: 'null'
          description: Answer with the pack's variant of this name.
          title: Variant
      - name: wait
        in: query
        schema:
          default: 0
          maximum: 300
          minimum: 0
          title: Wait
          type: number
      - name: If-None-Match
        in: header
        schema:
          type: string
  /packs/production/rollback:
    post:
      tags:
      - packs and releases
      summary: Roll Back
      operationId: roll_back
      security:
      - HTTPBearer:
        - release
      parameters:
      - name: idempotency-key
        in: header
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 255
          - type: 'null'
          title: Idempotency-Key
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/RollbackRequest'
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Release'
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /packs/{id}/promote:
    post:
      tags:
      - packs and releases
      summary: Promote
      description: Needs a passing report for the current gate version and release.
      operationId: promote
      security:
      - HTTPBearer:
        - release
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          title: Id
      - name: idempotency-key
        in: header
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 255
          - type: 'null'
          title: Idempotency-Key
      requestBody:
        content:
          application/json:
            schema:
              anyOf:
              - $ref: '#/components/schemas/PromoteRequest'
              - type: 'null'
              title: Request
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Release'
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /releases:
    get:
      tags:
      - packs and releases
      summary: List Releases
      operationId: list_releases
      security:
      - HTTPBearer:
        - read
        - serve
      parameters:
      - name: model
        in: query
        required: false
        schema:
          type: string
          default: default
          title: Model
      - name: cursor
        in: query
        required: false
        schema:
          anyOf:
          - type: integer
            minimum: 0
            exclusiveMaximum: 2147483648
          - type: 'null'
          title: Cursor
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          maximum: 1000
          minimum: 1
          default: 100
          title: Limit
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_Release_'
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /packs:
    get:
      tags:
      - packs and releases
      summary: List Packs
      description: Without their variants.
      operationId: list_packs
      security:
      - HTTPBearer:
        - read
      parameters:
      - name: model
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          title: Model
      - name: label
        in: query
        required: false
        schema:
          anyOf:
          - type: array
            items:
              type: string
              maxLength: 300
              pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*(=[^\x00]*)?$
            maxItems: 50
          - type: 'null'
          description: '`KEY=VALUE`, or `KEY` for any value. Each must hold.'
          title: Label
        description: '`KEY=VALUE`, or `KEY` for any value. Each must hold.'
      - name: cursor
        in: query
        required: false
        schema:
          anyOf:
          - type: integer
            minimum: 0
            exclusiveMaximum: 2147483648
          - type: 'null'
          title: Cursor
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          maximum: 1000
          minimum: 1
          default: 100
          title: Limit
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_Pack_'
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    post:
      tags:
      - jobs
      summary: Import Pack
      description: Import a whole model or a PEFT adapter, and gate it.
      operationId: import_pack
      security:
      - HTTPBearer:
        - submit
      parameters:
      - name: idempotency-key
        in: header
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 255
          - type: 'null'
          title: Idempotency-Key
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ImportRequest'
      responses:
        '202':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ImportJob'
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /packs/{id}:
    get:
      tags:
      - packs and releases
      summary: Get Pack
      operationId: get_pack
      security:
      - HTTPBearer:
        - read
        - serve
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          title: Id
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Pack'
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    delete:
      tags:
      - removal
      summary: Delete Pack
      description: A pack that was never released, with its variants and reports.
      operationId: delete_pack
      security:
      - HTTPBearer:
        - admin
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          title: Id
      - name: dry_run
        in: query
        required: false
        schema:
          type: boolean
          description: Say what would go, and delete nothing.
          default: false
          title: Dry Run
        description: Say what would go, and delete nothing.
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Deleted'
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    patch:
      tags:
      - notes
      summary: Describe Pack
      operationId: describe_pack
      security:
      - HTTPBearer:
        - submit
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          title: Id
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NotesChange'
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Notes'
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /packs/{id}/variants:
    get:
      tags:
      - packs and releases
      summary: List Variants
      description: Oldest first. The scope `serve` sees only those that are served.
      operationId: list_variants
      security:
      - HTTPBearer:
        - read
        - serve
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          title: Id
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                type: array
                items:
                  $ref: '#/components/schemas/Variant'
                title: Response List Variants
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    post:
      tags:
      - jobs
      summary: Add Variant
      description: Attach another form of the pack, and gate it. It is served only if it passes.
      operationId: add_variant
      security:
      - HTTPBearer:
        - submit
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          title: Id
      - name: idempotency-key
        in: header
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 255
          - type: 'null'
          title: Idempotency-Key
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NewVariant'
      responses:
        '202':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/VariantJob'
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /packs/{id}/report:
    get:
      tags:
      - packs and releases
      summary: Get Newest Report
      operationId: get_newest_report
      security:
      - HTTPBearer:
        - read
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          title: Id
      - name: kind
        in: query
        required: false
        schema:
          enum:
          - gate
          - audit
          - recheck
          type: string
          default: gate
          title: Kind
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Report'
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /packs/{id}/training:
    get:
      tags:
      - packs and releases
      summary: Get Training Record
      description: The loss at each step, the steps reached and planned, and where the loss was not finite.
      operationId: get_training_record
      security:
      - HTTPBearer:
        - read
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          title: Id
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/TrainingRecord'
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /reports:
    get:
      tags:
      - packs and releases
      summary: List Reports
      operationId: list_reports
      security:
      - HTTPBearer:
        - read
      parameters:
      - name: model
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          title: Model
      - name: pack
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          title: Pack
      - name: cursor
        in: query
        required: false
        schema:
          anyOf:
          - type: integer
            minimum: 0
            exclusiveMaximum: 2147483648
          - type: 'null'
          title: Cursor
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          maximum: 1000
          minimum: 1
          default: 100
          title: Limit
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_ReportSummary_'
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /reports/{id}:
    get:
      tags:
      - packs and releases
      summary: Get Report
      operationId: get_report
      security:
      - HTTPBearer:
        - read
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          title: Id
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Report'
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /packs/{id}/files/{path}:
    get:
      tags:
      - packs and releases
      summary: Download Pack File
      operationId: download_pack_file
      security:
      - HTTPBearer:
        - read
        - serve
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          title: Id
      - name: path
        in: path
        required: true
        schema:
          type: string
          title: Path
      responses:
        '200':
          description: Successful Response
          content:
            application/octet-stream: {}
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '206':
          content:
            application/octet-stream: {}
          description: A range
  /packs/{id}/adapter/{path}:
    get:
      tags:
      - packs and releases
      summary: Download Adapter File
      operationId: download_adapter_file
      security:
      - HTTPBearer:
        - read
        - serve
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          title: Id
      - name: path
        in: path
        required: true
        schema:
          type: string
          title: Path
      responses:
        '200':
          description: Successful Response
          content:
            application/octet-stream: {}
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '206':
          content:
            application/octet-stream: {}
          description: A range
  /packs/{id}/pin:
    put:
      tags:
      - packs and releases
      summary: Pin Pack
      description: '`packgate gc` keeps a pinned pack''s weights.'
      operationId: pin_pack
      security:
      - HTTPBearer:
        - release
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          title: Id
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Pack'
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    delete:
      tags:
      - packs and releases
      summary: Unpin Pack
      operationId: unpin_pack
      security:
      - HTTPBearer:
        - release
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          title: Id
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Pack'
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /packs/{id}/waivers:
    post:
      tags:
      - packs and releases
      summary: Waive Tasks
      description: Let this pack lose these tasks against the current release, and gate it again. This never promotes.
      operationId: waive_tasks
      security:
      - HTTPBearer:
        - admin
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          title: Id
      - name: idempotency-key
        in: header
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 255
          - type: 'null'
          title: Idempotency-Key
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/WaiverRequest'
      responses:
        '202':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/GateJob'
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    delete:
      tags:
      - packs and releases
      summary: Withdraw Waivers
      description: Take back the pack's waivers against the current release. A report that relied on them goes stale.
      operationId: withdraw_waivers
      security:
      - HTTPBearer:
        - admin
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          title: Id
      responses:
        '204':
          description: Successful Response
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /healthz:
    get:
      tags:
      - operations
      summary: Health
      operationId: health
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Health'
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /readyz:
    get:
      tags:
      - operations
      summary: Readiness
      description: Ready while the database answers. Reading production and rolling back need no other part.
      operationId: readiness
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Readiness'
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: Service Unavailable
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Problem'
  /metrics:
    get:
      tags:
      - operations
      summary: Get Metrics
      operationId: get_metrics
      responses:
        '200':
          description: Successful Response
          content:
            text/plain:
              schema:
                type: string
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - HTTPBearer:
        - read
  /workers:
    get:
      tags:
      - operations
      summary: List Workers
      description: Those that are alive.
      operationId: list_workers
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_Worker_'
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - HTTPBearer:
        - read
  /changes:
    get:
      tags:
      - operations
      summary: List Changes
      description: Who changed a gate, the alias, a token, a webhook, an endpoint or a pin, and when gc ran.
      operationId: list_changes
      security:
      - HTTPBearer:
        - admin
      parameters:
      - name: subject
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          title: Subject
      - name: cursor
        in: query
        required: false
        schema:
          anyOf:
          - type: integer
            minimum: 0
            exclusiveMaximum: 2147483648
          - type: 'null'
          title: Cursor
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          maximum: 1000
          minimum: 1
          default: 100
          title: Limit
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_Change_'
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /suites:
    post:
      tags:
      - suites and datasets
      summary: Upload Suite
      description: 'Make a suite, or its next version. If a gate names it, that needs `admin`, or `curate` to append

        new train tasks.'
      operationId: upload_suite
      security:
      - HTTPBearer:
        - submit
        - curate
      parameters:
      - name: idempotency-key
        in: header
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 255
          - type: 'null'
          title: Idempotency-Key
      requestBody:
        required: true
        content:
          multipart/form-data:
            schema:
              $ref: '#/components/schemas/SuiteForm'
      responses:
        '201':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/UploadedSuite'
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '200':
          description: A dry run
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/UploadedSuite'
    get:
      tags:
      - suites and datasets
      summary: List Suites
      description: Every version of every suite.
      operationId: list_suites
      security:
      - HTTPBearer:
        - read
      parameters:
      - name: name
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          title: Name
      - name: cursor
        in: query
        required: false
        schema:
          anyOf:
          - type: integer
            minimum: 0
            exclusiveMaximum: 2147483648
          - type: 'null'
          title: Cursor
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          maximum: 1000
          minimum: 1
          default: 100
          title: Limit
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_Suite_'
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /suites/{name}:
    get:
      tags:
      - suites and datasets
      summary: Get Suite
      operationId: get_suite
      security:
      - HTTPBearer:
        - read
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
          title: Name
      - name: version
        in: query
        required: false
        schema:
          anyOf:
          - type: integer
            minimum: 1
            exclusiveMaximum: 2147483648
          - type: 'null'
          title: Version
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Suite'
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    delete:
      tags:
      - removal
      summary: Delete Suite
      description: Every version, unless a gate or a job uses it.
      operationId: delete_suite
      security:
      - HTTPBearer:
        - admin
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
          title: Name
      - name: dry_run
        in: query
        required: false
        schema:
          type: boolean
          description: Say what would go, and delete nothing.
          default: false
          title: Dry Run
        description: Say what would go, and delete nothing.
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Deleted'
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /suites/{name}/tasks:
    get:
      tags:
      - suites and datasets
      summary: Download Suite
      description: The tasks as JSON Lines, with their ids and splits.
      operationId: download_suite
      security:
      - HTTPBearer:
        - read
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
          title: Name
      - name: version
        in: query
        required: false
        schema:
          anyOf:
          - type: integer
            minimum: 1
            exclusiveMaximum: 2147483648
          - type: 'null'
          title: Version
      responses:
        '200':
          description: Successful Response
          content:
            application/jsonl: {}
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '206':
          content:
            application/jsonl: {}
          description: A range
  /datasets:
    post:
      tags:
      - suites and datasets
      summary: Upload Dataset
      operationId: upload_dataset
      security:
      - HTTPBearer:
        - submit
      parameters:
      - name: idempotency-key
        in: header
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 255
          - type: 'null'
          title: Idempotency-Key
      requestBody:
        required: true
        content:
          multipart/form-data:
            schema:
              $ref: '#/components/schemas/DatasetForm'
      responses:
        '201':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/UploadedDataset'
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '200':
          description: A dry run
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/UploadedDataset'
    get:
      tags:
      - suites and datasets
      summary: List Datasets
      operationId: list_datasets
      security:
      - HTTPBearer:
        - read
      parameters:
      - name: cursor
        in: query
        required: false
        schema:
          anyOf:
          - type: integer
            minimum: 0
            exclusiveMaximum: 2147483648
          - type: 'null'
          title: Cursor
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          maximum: 1000
          minimum: 1
          default: 100
          title: Limit
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_Dataset_'
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /datasets/{name}:
    get:
      tags:
      - suites and datasets
      summary: Get Dataset
      description: By name or digest.
      operationId: get_dataset
      security:
      - HTTPBearer:
        - read
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
          title: Name
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Dataset'
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    delete:
      tags:
      - removal
      summary: Delete Dataset
      description: Every upload with this name or digest, unless a job or a loop uses it.
      operationId: delete_dataset
      security:
      - HTTPBearer:
        - admin
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
          title: Name
      - name: dry_run
        in: query
        required: false
        schema:
          type: boolean
          description: Say what would go, and delete nothing.
          default: false
          title: Dry Run
        description: Say what would go, and delete nothing.
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Deleted'
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /datasets/{name}/rows:
    get:
      tags:
      - suites and datasets
      summary: Download Dataset
      description: The rows as JSON Lines.
      operationId: download_dataset
      security:
      - HTTPBearer:
        - read
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
          title: Name
      responses:
        '200':
          description: Successful Response
          content:
            application/jsonl: {}
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '206':
          content:
            application/jsonl: {}
          description: A range
  /suites/{name}/search:
    get:
      tags:
      - suites and datasets
      summary: Search Suite
      description: Its tasks in their order, or those that match.
      operationId: search_suite
      security:
      - HTTPBearer:
        - read
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
          title: Name
      - name: version
        in: query
        required: false
        schema:
          anyOf:
          - type: integer
            minimum: 1
            exclusiveMaximum: 2147483648
          - type: 'null'
          title: Version
      - name: q
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 1000
          - type: 'null'
          description: In any value, in any letter case.
          title: Q
        description: In any value, in any letter case.
      - name: id
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 1000
          - type: 'null'
          title: Id
      - name: split
        in: query
        required: false
        schema:
          anyOf:
          - enum:
            - train
            - holdout
            type: string
          - type: 'null'
          title: Split
      - name: tag
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 1000
          - type: 'null'
          title: Tag
      - name: kind
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 1000
          - type: 'null'
          description: Of a curriculum's row.
          title: Kind
        description: Of a curriculum's row.
      - name: cursor
        in: query
        required: false
        schema:
          type: integer
          minimum: 0
          exclusiveMaximum: 2147483648
          default: 0
          title: Cursor
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          maximum: 1000
          minimum: 1
          default: 100
          title: Limit
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_StoredTask_'
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /datasets/{name}/search:
    get:
      tags:
      - suites and datasets
      summary: Search Dataset
      description: Its rows in their order, or those that match.
      operationId: search_dataset
      security:
      - HTTPBearer:
        - read
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
          title: Name
      - name: q
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 1000
          - type: 'null'
          description: In any value, in any letter case.
          title: Q
        description: In any value, in any letter case.
      - name: id
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 1000
          - type: 'null'
          title: Id
      - name: split
        in: query
        required: false
        schema:
          anyOf:
          - enum:
            - train
            - holdout
            type: string
          - type: 'null'
          title: Split
      - name: tag
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 1000
          - type: 'null'
          title: Tag
      - name: kind
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 1000
          - type: 'null'
          description: Of a curriculum's row.
          title: Kind
        description: Of a curriculum's row.
      - name: cursor
        in: query
        required: false
        schema:
          type: integer
          minimum: 0
          exclusiveMaximum: 2147483648
          default: 0
          title: Cursor
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          maximum: 1000
          minimum: 1
          default: 100
          title: Limit
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_StoredTask_'
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /suites/{name}/corrections:
    post:
      tags:
      - suites and datasets
      summary: Correct Task
      description: Make the next version, with another reference for one task. A gated suite needs `admin`.
      operationId: correct_task
      security:
      - HTTPBearer:
        - submit
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
          title: Name
      - name: idempotency-key
        in: header
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 255
          - type: 'null'
          title: Idempotency-Key
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Correction'
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/EditedSuite'
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /suites/{name}/removals:
    post:
      tags:
      - suites and datasets
      summary: Remove Tasks
      description: Make the next version, without these tasks. A gated suite needs `admin`.
      operationId: remove_tasks
      security:
      - HTTPBearer:
        - submit
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
          title: Name
      - name: idempotency-key
        in: header
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 255
          - type: 'null'
          title: Idempotency-Key
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/TaskRemoval'
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/EditedSuite'
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /models/{name}:
    delete:
      tags:
      - removal
      summary: Delete Model
      description: With its packs, gates, reports, releases, jobs and events. Suites and datasets stay.
      operationId: delete_model
      security:
      - HTTPBearer:
        - admin
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
          title: Name
      - name: production
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: The id of its production pack, if any.
          title: Production
        description: The id of its production pack, if any.
      - name: dry_run
        in: query
        required: false
        schema:
          type: boolean
          description: Say what would go, and delete nothing.
          default: false
          title: Dry Run
        description: Say what would go, and delete nothing.
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Deleted'
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    put:
      tags:
      - models
      summary: Put Model
      operationId: put_model
      security:
      - HTTPBearer:
        - admin
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
          maxLength: 96
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
          title: Name
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ModelRequest'
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Model'
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    get:
      tags:
      - models
      summary: Get Model
      operationId: get_model
      security:
      - HTTPBearer:
        - read
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
          title: Name
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Model'
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    patch:
      tags:
      - notes
      summary: Describe Model
      operationId: describe_model
      security:
      - HTTPBearer:
        - submit
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
          title: Name
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NotesChange'
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Notes'
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /models:
    get:
      tags:
      - models
      summary: List Models
      operationId: list_models
      security:
      - HTTPBearer:
        - read
      parameters:
      - name: label
        in: query
        required: false
        schema:
          anyOf:
          - type: array
            items:
              type: string
              maxLength: 300
              pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*(=[^\x00]*)?$
            maxItems: 50
          - type: 'null'
          description: '`KEY=VALUE`, or `KEY` for any value. Each must hold.'
          title: Label
        description: '`KEY=VALUE`, or `KEY` for any value. Each must hold.'
      - name: cursor
        in: query
        required: false
        schema:
          anyOf:
          - type: integer
            minimum: 0
            exclusiveMaximum: 2147483648
          - type: 'null'
          title: Cursor
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          maximum: 1000
          minimum: 1
          default: 100
          title: Limit
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_ModelSummary_'
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /endpoints/{name}:
    put:
      tags:
      - endpoints and loops
      summary: Put Endpoint
      description: Register an OpenAI-compatible server, or give it a new key.
      operationId: put_endpoint
      security:
      - HTTPBearer:
        - admin
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
          maxLength: 96
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
          title: Name
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/EndpointRequest'
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Endpoint'
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /endpoints:
    get:
      tags:
      - endpoints and loops
      summary: List Endpoints
      operationId: list_endpoints
      security:
      - HTTPBearer:
        - read
      parameters:
      - name: cursor
        in: query
        required: false
        schema:
          anyOf:
          - type: integer
            minimum: 0
            exclusiveMaximum: 2147483648
          - type: 'null'
          title: Cursor
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          maximum: 1000
          minimum: 1
          default: 100
          title: Limit
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_Endpoint_'
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /loops/{name}:
    put:
      tags:
      - endpoints and loops
      summary: Put Loop
      description: A loop that a gate names needs `admin`, and gives that gate its next version.
      operationId: put_loop
      security:
      - HTTPBearer:
        - submit
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
          maxLength: 96
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
          title: Name
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Loop-Input'
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/packgate__schemas__responses__admin__Loop'
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    get:
      tags:
      - endpoints and loops
      summary: Get Loop
      operationId: get_loop
      security:
      - HTTPBearer:
        - read
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
          title: Name
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/packgate__schemas__responses__admin__Loop'
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /loops:
    get:
      tags:
      - endpoints and loops
      summary: List Loops
      description: Every version of every loop.
      operationId: list_loops
      security:
      - HTTPBearer:
        - read
      parameters:
      - name: name
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          title: Name
      - name: cursor
        in: query
        required: false
        schema:
          anyOf:
          - type: integer
            minimum: 0
            exclusiveMaximum: 2147483648
          - type: 'null'
          title: Cursor
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          maximum: 1000
          minimum: 1
          default: 100
          title: Limit
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_Loop_'
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /files/missing:
    post:
      tags:
      - files
      summary: Find Missing Files
      description: Which of these the store lacks, or holds damaged. It reads those that it holds.
      operationId: find_missing_files
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Hashes'
        required: true
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Missing'
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - HTTPBearer:
        - submit
  /files/{sha256}:
    put:
      tags:
      - files
      summary: Upload File
      description: The body is the file. It is stored only if it has this hash.
      operationId: upload_file
      security:
      - HTTPBearer:
        - submit
      parameters:
      - name: sha256
        in: path
        required: true
        schema:
          type: string
          pattern: ^[0-9a-f]{64}$
          title: Sha256
      responses:
        '204':
          description: Successful Response
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      requestBody:
        content:
          application/octet-stream: {}
  /surgeries:
    post:
      tags:
      - jobs
      summary: Start Surgery
      description: Train production on its failures while it keeps its anchors, and gate the result.
      operationId: start_surgery
      security:
      - HTTPBearer:
        - submit
      parameters:
      - name: idempotency-key
        in: header
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 255
          - type: 'null'
          title: Idempotency-Key
      requestBody:
        content:
          application/json:
            schema:
              anyOf:
              - $ref: '#/components/schemas/SurgeryRequest'
              - type: 'null'
              title: Request
      responses:
        '202':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/SurgeryJob'
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /training-jobs:
    post:
      tags:
      - jobs
      summary: Start Training
      description: Train on a dataset by SFT or ORPO, and gate the result.
      operationId: start_training
      security:
      - HTTPBearer:
        - submit
      parameters:
      - name: idempotency-key
        in: header
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 255
          - type: 'null'
          title: Idempotency-Key
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/TrainingRequest'
      responses:
        '202':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/TrainingJob'
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /rollouts:
    post:
      tags:
      - jobs
      summary: Start Rollouts
      description: Sample a critic in its loop, and make a preference dataset of its critiques.
      operationId: start_rollouts
      security:
      - HTTPBearer:
        - submit
      parameters:
      - name: idempotency-key
        in: header
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 255
          - type: 'null'
          title: Idempotency-Key
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/RolloutRequest'
      responses:
        '202':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/RolloutsJob'
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /packs/{id}/gate:
    post:
      tags:
      - jobs
      summary: Gate Pack
      description: Report on a stored pack under the current gate and release. This never promotes.
      operationId: gate_pack
      security:
      - HTTPBearer:
        - submit
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          title: Id
      - name: idempotency-key
        in: header
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 255
          - type: 'null'
          title: Idempotency-Key
      responses:
        '202':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/GateJob'
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /packs/{id}/try:
    post:
      tags:
      - jobs
      summary: Try Pack
      description: Ask the pack and production one question. GET /jobs/{id}/answers then has what they said.
      operationId: try_pack
      security:
      - HTTPBearer:
        - submit
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          title: Id
      - name: idempotency-key
        in: header
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 255
          - type: 'null'
          title: Idempotency-Key
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Question'
      responses:
        '202':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/TryJob'
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /jobs/{id}/answers:
    get:
      tags:
      - jobs
      summary: Get Answers
      operationId: get_answers
      security:
      - HTTPBearer:
        - read
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          title: Id
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Tried'
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /packs/production/recheck:
    post:
      tags:
      - jobs
      summary: Recheck Production
      description: Generate production's anchors again, with no cache, and report any that it no longer passes.
      operationId: recheck_production
      security:
      - HTTPBearer:
        - submit
      parameters:
      - name: idempotency-key
        in: header
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 255
          - type: 'null'
          title: Idempotency-Key
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/WhichModel'
      responses:
        '202':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/RecheckJob'
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /jobs:
    get:
      tags:
      - jobs
      summary: List Jobs
      operationId: list_jobs
      security:
      - HTTPBearer:
        - read
      parameters:
      - name: model
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          title: Model
      - name: status
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          title: Status
      - name: cursor
        in: query
        required: false
        schema:
          anyOf:
          - type: integer
            minimum: 0
            exclusiveMaximum: 2147483648
          - type: 'null'
          title: Cursor
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          maximum: 1000
          minimum: 1
          default: 100
          title: Limit
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_Annotated_Union_ImportJob__SurgeryJob__TrainingJob__VariantJob__TryJob__GateJob__AuditJob__RecheckJob__RolloutsJob__ChunkJob___Discriminator__'
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /jobs/{id}:
    get:
      tags:
      - jobs
      summary: Get Job
      operationId: get_job
      security:
      - HTTPBearer:
        - read
        - submit
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          title: Id
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                oneOf:
                - $ref: '#/components/schemas/ImportJob'
                - $ref: '#/components/schemas/SurgeryJob'
                - $ref: '#/components/schemas/TrainingJob'
                - $ref: '#/components/schemas/VariantJob'
                - $ref: '#/components/schemas/TryJob'
                - $ref: '#/components/schemas/GateJob'
                - $ref: '#/components/schemas/AuditJob'
                - $ref: '#/components/schemas/RecheckJob'
                - $ref: '#/components/schemas/RolloutsJob'
                - $ref: '#/components/schemas/ChunkJob'
                discriminator:
                  propertyName: kind
                  mapping:
                    import: '#/components/schemas/ImportJob'
                    surgery: '#/components/schemas/SurgeryJob'
                    training: '#/components/schemas/TrainingJob'
                    variant: '#/components/schemas/VariantJob'
                    try: '#/components/schemas/TryJob'
                    gate: '#/components/schemas/GateJob'
                    audit: '#/components/schemas/AuditJob'
                    recheck: '#/components/schemas/RecheckJob'
                    rollouts: '#/components/schemas/RolloutsJob'
                    chunk: '#/components/schemas/ChunkJob'
                title: Response Get Job
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /jobs/{id}/cancel:
    post:
      tags:
      - jobs
      summary: Cancel Job
      operationId: cancel_job
      security:
      - HTTPBearer:
        - submit
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          title: Id
      - name: idempotency-key
        in: header
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 255
          - type: 'null'
          title: Idempotency-Key
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                oneOf:
                - $ref: '#/components/schemas/ImportJob'
                - $ref: '#/components/schemas/SurgeryJob'
                - $ref: '#/components/schemas/TrainingJob'
                - $ref: '#/components/schemas/VariantJob'
                - $ref: '#/components/schemas/TryJob'
                - $ref: '#/components/schemas/GateJob'
                - $ref: '#/components/schemas/AuditJob'
                - $ref: '#/components/schemas/RecheckJob'
                - $ref: '#/components/schemas/RolloutsJob'
                - $ref: '#/components/schemas/ChunkJob'
                discriminator:
                  propertyName: kind
                  mapping:
                    import: '#/components/schemas/ImportJob'
                    surgery: '#/components/schemas/SurgeryJob'
                    training: '#/components/schemas/TrainingJob'
                    variant: '#/components/schemas/VariantJob'
                    try: '#/components/schemas/TryJob'
                    gate: '#/components/schemas/GateJob'
                    audit: '#/components/schemas/AuditJob'
                    recheck: '#/components/schemas/RecheckJob'
                    rollouts: '#/components/schemas/RolloutsJob'
                    chunk: '#/components/schemas/ChunkJob'
                title: Response Cancel Job
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /jobs/{id}/events:
    get:
      tags:
      - jobs
      summary: Follow Job
      description: Progress as server-sent events, which end when the job does.
      operationId: follow_job
      security:
      - HTTPBearer:
        - read
        - submit
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          title: Id
      - name: last-event-id
        in: header
        required: false
        schema:
          type: integer
          minimum: 0
          exclusiveMaximum: 2147483648
          default: 0
          title: Last-Event-Id
      responses:
        '200':
          description: Successful Response
          content:
            text/event-stream: {}
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /webhooks:
    post:
      tags:
      - webhooks
      summary: Create Webhook
      operationId: create_webhook
      security:
      - HTTPBearer:
        - admin
      parameters:
      - name: idempotency-key
        in: header
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 255
          - type: 'null'
          title: Idempotency-Key
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/WebhookRequest'
      responses:
        '201':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/NewWebhook'
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    get:
      tags:
      - webhooks
      summary: List Webhooks
      operationId: list_webhooks
      security:
      - HTTPBearer:
        - admin
      parameters:
      - name: cursor
        in: query
        required: false
        schema:
          anyOf:
          - type: integer
            minimum: 0
            exclusiveMaximum: 2147483648
          - type: 'null'
          title: Cursor
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          maximum: 1000
          minimum: 1
          default: 100
          title: Limit
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_Webhook_'
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /webhooks/{id}/rotate:
    post:
      tags:
      - webhooks
      summary: Rotate Secret
      operationId: rotate_secret
      security:
      - HTTPBearer:
        - admin
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          title: Id
      - name: idempotency-key
        in: header
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 255
          - type: 'null'
          title: Idempotency-Key
      requestBody:
        content:
          application/json:
            schema:
              anyOf:
              - $ref: '#/components/schemas/RotateRequest'
              - type: 'null'
              title: Request
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/NewWebhook'
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /webhooks/{id}/deliveries:
    get:
      tags:
      - webhooks
      summary: List Deliveries
      operationId: list_deliveries
      security:
      - HTTPBearer:
        - admin
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          title: Id
      - name: cursor
        in: query
        required: false
        schema:
          anyOf:
          - type: integer
            minimum: 0
            exclusiveMaximum: 2147483648
          - type: 'null'
          title: Cursor
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          maximum: 1000
          minimum: 1
          default: 100
          title: Limit
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_Delivery_'
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /webhooks/{id}/deliveries/{event}/redeliver:
    post:
      tags:
      - webhooks
      summary: Redeliver
      description: Send the event now, whether or not it has arrived before.
      operationId: redeliver
      security:
      - HTTPBearer:
        - admin
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          title: Id
      - name: event
        in: path
        required: true
        schema:
          type: string
          title: Event
      - name: idempotency-key
        in: header
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 255
          - type: 'null'
          title: Idempotency-Key
      responses:
        '202':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Delivery'
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /webhooks/{id}:
    delete:
      tags:
      - webhooks
      summary: Delete Webhook
      operationId: delete_webhook
      security:
      - HTTPBearer:
        - admin
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          title: Id
      responses:
        '204':
          description: Successful Response
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /tokens:
    post:
      tags:
      - tokens
      summary: Create Token
      operationId: create_token
      security:
      - HTTPBearer:
        - admin
      parameters:
      - name: idempotency-key
        in: header
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 255
          - type: 'null'
          title: Idempotency-Key
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/TokenRequest'
      responses:
        '201':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/NewToken'
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    get:
      tags:
      - tokens
      summary: List Tokens
      operationId: list_tokens
      security:
      - HTTPBearer:
        - admin
      parameters:
      - name: cursor
        in: query
        required: false
        schema:
          anyOf:
          - type: integer
            minimum: 0
            exclusiveMaximum: 2147483648
          - type: 'null'
          title: Cursor
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          maximum: 1000
          minimum: 1
          default: 100
          title: Limit
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_Token_'
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /tokens/{id}:
    delete:
      tags:
      - tokens
      summary: Revoke Token
      operationId: revoke_token
      security:
      - HTTPBearer:
        - admin
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          title: Id
      responses:
        '204':
          description: Successful Response
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /sign-in-links:
    post:
      tags:
      - tokens
      summary: Create Sign In Link
      description: A link that signs a browser in to the pages, as this token.
      operationId: create_sign_in_link
      security:
      - HTTPBearer:
        - read
      parameters:
      - name: idempotency-key
        in: header
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 255
          - type: 'null'
          title: Idempotency-Key
      responses:
        '201':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/SignInLink'
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /hub/api/whoami-v2:
    get:
      tags:
      - hub
      summary: Hub Whoami
      operationId: hub_whoami
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/User'
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - HTTPBearer:
        - serve
        - read
  /hub/api/models/{owner}/{model}/auth-check:
    get:
      tags:
      - hub
      summary: Hub Auth Check
      operationId: hub_auth_check
      security:
      - HTTPBearer:
        - serve
        - read
      parameters:
      - name: owner
        in: path
        required: true
        schema:
          type: string
          title: Owner
      - name: model
        in: path
        required: true
        schema:
          type: string
          title: Model
      responses:
        '200':
          description: Successful Response
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /hub/api/models/{owner}/{model}/refs:
    get:
      tags:
      - hub
      summary: Hub Refs
      description: The branches are production and the candidate, and the newest 100 releases are listed as tags.
      operationId: hub_refs
      security:
      - HTTPBearer:
        - serve
        - read
      parameters:
      - name: owner
        in: path
        required: true
        schema:
          type: string
          title: Owner
      - name: model
        in: path
        required: true
        schema:
          type: string
          title: Model
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refs'
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /hub/api/models/{owner}/{model}:
    get:
      tags:
      - hub
      summary: Hub Model
      operationId: hub_model
      security:
      - HTTPBearer:
        - serve
        - read
      parameters:
      - name: owner
        in: path
        required: true
        schema:
          type: string
          title: Owner
      - name: model
        in: path
        required: true
        schema:
          type: string
          title: Model
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ModelInfo'
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /hub/api/models/{owner}/{model}/revision/{revision}:
    get:
      tags:
      - hub
      summary: Hub Revision
      operationId: hub_revision
      security:
      - HTTPBearer:
        - serve
        - read
      parameters:
      - name: owner
        in: path
        required: true
        schema:
          type: string
          title: Owner
      - name: model
        in: path
        required: true
        schema:
          type: string
          title: Model
      - name: revision
        in: path
        required: true
        schema:
          type: string
          title: Revision
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ModelInfo'
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /hub/api/models/{owner}/{model}/tree/{revision}:
    get:
      tags:
      - hub
      summary: Hub Tree
      description: 'llama.cpp, which cannot name a revision, is shown the pack''s variants in GGUF too.


        Other clients are not, since they download all that is listed, and expect a commit never to change.'
      operationId: hub_tree
      security:
      - HTTPBearer:
        - serve
        - read
      parameters:
      - name: owner
        in: path
        required: true
        schema:
          type: string
          title: Owner
      - name: model
        in: path
        required: true
        schema:
          type: string
          title: Model
      - name: revision
        in: path
        required: true
        schema:
          type: string
          title: Revision
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                type: array
                items:
                  $ref: '#/components/schemas/RepoFile'
                title: Response Hub Tree
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /hub/api/models/{owner}/{model}/tree/{revision}/{path}:
    get:
      tags:
      - hub
      summary: Hub Folder
      operationId: hub_folder
      security:
      - HTTPBearer:
        - serve
        - read
      parameters:
      - name: owner
        in: path
        required: true
        schema:
          type: string
          title: Owner
      - name: model
        in: path
        required: true
        schema:
          type: string
          title: Model
      - name: revision
        in: path
        required: true
        schema:
          type: string
          title: Revision
      - name: path
        in: path
        required: true
        schema:
          type: string
          title: Path
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                type: array
                items:
                  $ref: '#/components/schemas/RepoFile'
                title: Response Hub Folder
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /hub/api/models/{owner}/{model}/paths-info/{revision}:
    post:
      tags:
      - hub
      summary: Hub Paths
      description: Paths that the pack lacks are left out.
      operationId: hub_paths
      security:
      - HTTPBearer:
        - serve
        - read
      parameters:
      - name: owner
        in: path
        required: true
        schema:
          type: string
          title: Owner
      - name: model
        in: path
        required: true
        schema:
          type: string
          title: Model
      - name: revision
        in: path
        required: true
        schema:
          type: string
          title: Revision
      requestBody:
        content:
          application/x-www-form-urlencoded:
            schema:
              $ref: '#/components/schemas/Body_hub_paths'
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                type: array
                items:
                  anyOf:
                  - $ref: '#/components/schemas/RepoFile'
                  - $ref: '#/components/schemas/RepoFolder'
                title: Response Hub Paths
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /hub/{owner}/{model}/resolve/{revision}/{path}:
    get:
      tags:
      - hub
      summary: Hub File
      operationId: hub_file
      security:
      - HTTPBearer:
        - serve
        - read
      parameters:
      - name: owner
        in: path
        required: true
        schema:
          type: string
          title: Owner
      - name: model
        in: path
        required: true
        schema:
          type: string
          title: Model
      - name: revision
        in: path
        required: true
        schema:
          type: string
          title: Revision
      - name: path
        in: path
        required: true
        schema:
          type: string
          title: Path
      responses:
        '200':
          description: Successful Response
          content:
            application/octet-stream: {}
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '206':
          content:
            application/octet-stream: {}
          description: A range
    head:
      tags:
      - hub
      summary: Hub File Head
      operationId: hub_file_head
      security:
      - HTTPBearer:
        - serve
        - read
      parameters:
      - name: owner
        in: path
        required: true
        schema:
          type: string
          title: Owner
      - name: model
        in: path
        required: true
        schema:
          type: string
          title: Model
      - name: revision
        in: path
        required: true
        schema:
          type: string
          title: Revision
      - name: path
        in: path
        required: true
        schema:
          type: string
          title: Path
      responses:
        '200':
          description: Successful Response
          content:
            application/octet-stream: {}
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '206':
          content:
            application/octet-stream: {}
          description: A range
webhooks:
  event:
    post:
      summary: Announce
      description: Sent to each webhook that subscribes to its `type`, with a `timestamp` too, and signed.
      operationId: announceevent_post
      requestBody:
        content:
          application/json:
            schema:
              oneOf:
              - $ref: '#/components/schemas/ReleaseEvent'
              - $ref: '#/components/schemas/RejectionEvent'
              - $ref: '#/components/schemas/AuditEvent'
              - $ref: '#/components/schemas/VariantEvent'
              - $ref: '#/components/schemas/JobEvent'
              title: Event
              discriminator:
                propertyName: type
                mapping:
                  pack.promoted: '#/components/schemas/ReleaseEvent'
                  pack.rolled_back: '#/components/schemas/ReleaseEvent'
                  pack.rejected: '#/components/schemas/RejectionEvent'
                  pack.unaudited: '#/components/schemas/AuditEvent'
                  variant.promoted: '#/components/schemas/VariantEvent'
                  variant.rejected: '#/components/schemas/VariantEvent'
                  job.succeeded: '#/components/schemas/JobEvent'
                  job.failed: '#/components/schemas/JobEvent'
                  job.cancelled: '#/components/schemas/JobEvent'
        required: true
      responses:
        '204':
          description: Successful Response
        '422':
          description: Validation Error
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/HTTPValidationError'
components:
  schemas:
    AccessToken:
      properties:
        displayName:
          type: string
          title: Displayname
        role:
          type: string
          const: read
          title: Role
          default: read
      type: object
      required:
      - displayName
      title: AccessToken
    Anchors:
      properties:
        when:
          type: string
          enum:
          - before
          - after
          title: When
          description: '`after` makes it an audit, which runs after promotion and can roll it back.'
          default: before
        suite:
          type: string
          maxLength: 96
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
          title: Suite
        type:
          type: string
          const: anchors
          title: Type
        min_rate:
          type: number
          maximum: 1.0
          exclusiveMinimum: 0.0
          title: Min Rate
          default: 1.0
      additionalProperties: false
      type: object
      required:
      - suite
      - type
      title: Anchors
    AnchorsFinding:
      properties:
        when:
          type: string
          enum:
          - before
          - after
          title: When
        verdict:
          type: string
          enum:
          - SHIP
          - WEAK_PASS
          - FAIL
          - BASELINE
          - UNMEASURED
          title: Verdict
        results:
          items:
            $ref: '#/components/schemas/TaskResult'
          type: array
          title: Results
        suite:
          type: string
          title: Suite
        kept:
          items:
            type: string
          type: array
          title: Kept
        lost:
          items:
            type: string
          type: array
          title: Lost
        fixed:
          items:
            type: string
          type: array
          title: Fixed
        failing:
          items:
            type: string
          type: array
          title: Failing
        type:
          type: string
          const: anchors
          title: Type
        min_rate:
          type: number
          title: Min Rate
        anchors:
          type: integer
          title: Anchors
          description: The train tasks that production passes.
        required:
          type: integer
          title: Required
          description: How many of them must be kept.
        tags:
          additionalProperties:
            $ref: '#/components/schemas/packgate__checks__pairs__Changes'
          type: object
          title: Tags
        unasked:
          type: integer
          title: Unasked
          description: The anchors that the candidate was not asked. Only a partial report has any.
      type: object
      required:
      - when
      - verdict
      - results
      - suite
      - kept
      - lost
      - fixed
      - failing
      - type
      - min_rate
      - anchors
      - required
      - tags
      title: AnchorsFinding
    Answer:
      properties:
        output:
          type: string
          title: Output
          description: All that it wrote but its reasoning.
        passed:
          type: boolean
          title: Passed
        reason:
          anyOf:
          - type: string
          - type: 'null'
          title: Reason
          description: Why it fails.
        detail:
          type: string
          title: Detail
        reasoning:
          type: string
          title: Reasoning
          description: What it thought first. No grader reads this.
        near_tie:
          type: boolean
          title: Near Tie
          description: Two tokens were so close that another batch could have given another output.
        critique:
          type: string
          title: Critique
        concluded:
          anyOf:
          - type: string
          - type: 'null'
          title: Concluded
          description: The label that the critique ends in.
        samples_passed:
          type: integer
          title: Samples Passed
          description: Where there were several samples. The other fields are the first one's.
      type: object
      required:
      - output
      - passed
      - reason
      - detail
      title: Answer
      description: A pack's graded answer. In a critic loop, `output` is the fixer's.
    AnswerStats:
      properties:
        shape:
          type: string
          const: answers
          title: Shape
      type: object
      required:
      - shape
      title: AnswerStats
      description: Of a planner's ready answers.
    AsVariant:
      properties:
        name:
          type: string
          title: Name
        of:
          type: string
          title: Of
        served:
          anyOf:
          - type: string
          - type: 'null'
          title: Served
          description: Production's variant of this name, if there is one.
        checks:
          items:
            oneOf:
            - $ref: '#/components/schemas/AnchorsFinding'
            - $ref: '#/components/schemas/CompareFinding'
            - $ref: '#/components/schemas/FloorFinding'
            - $ref: '#/components/schemas/RegressionsFinding'
            - $ref: '#/components/schemas/DriftFinding'
            discriminator:
              propertyName: type
              mapping:
                anchors: '#/components/schemas/AnchorsFinding'
                compare: '#/components/schemas/CompareFinding'
                drift: '#/components/schemas/DriftFinding'
                floor: '#/components/schemas/FloorFinding'
                regressions: '#/components/schemas/RegressionsFinding'
          type: array
          title: Checks
          description: The same checks, against `served`.
        holdout:
          anyOf:
          - $ref: '#/components/schemas/Tally'
          - type: 'null'
      type: object
      required:
      - name
      - of
      - served
      - checks
      - holdout
      title: AsVariant
      description: In a variant's report, `production` is the pack that it is of. This is its second comparison.
    AuditEvent:
      properties:
        type:
          type: string
          const: pack.unaudited
          title: Type
        data:
          $ref: '#/components/schemas/Unaudited'
      type: object
      required:
      - type
      - data
      title: AuditEvent
      description: An audit ended in an error, with no verdict. It is tried again while its pack is production.
    AuditJob:
      properties:
        created_at:
          type: string
          format: date-time
          title: Created At
        id:
          type: string
          title: Id
        kind:
          type: string
          const: audit
          title: Kind
        model:
          type: string
          title: Model
        status:
          type: string
          enum:
          - queued
          - running
          - succeeded
          - failed
          - cancelled
          title: Status
        stage:
          anyOf:
          - type: string
          - type: 'null'
          title: Stage
        attempt:
          type: integer
          title: Attempt
        worker:
          anyOf:
          - type: string
          - type: 'null'
          title: Worker
        pack:
          anyOf:
          - type: string
          - type: 'null'
          title: Pack
        dataset:
          anyOf:
          - type: string
          - type: 'null'
          title: Dataset
          description: The digest of what a rollouts job made.
        parent:
          anyOf:
          - type: string
          - type: 'null'
          title: Parent
        report:
          anyOf:
          - type: string
          - type: 'null'
          title: Report
        verdict:
          anyOf:
          - type: string
            enum:
            - SHIP
            - WEAK_PASS
            - FAIL
            - BASELINE
          - type: 'null'
          title: Verdict
        promoted:
          type: boolean
          title: Promoted
        note:
          anyOf:
          - type: string
          - type: 'null'
          title: Note
          description: Why the pack was not promoted, or what an audit did.
        error:
          anyOf:
          - type: string
          - type: 'null'
          title: Error
        request:
          properties:
            release:
              type: integer
              title: Release
            gate_version:
              type: integer
              title: Gate Version
          additionalProperties: false
          type: object
          required:
          - release
          - gate_version
          title: AuditRequest
        actor:
          type: string
          title: Actor
        finished_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Finished At
      type: object
      required:
      - created_at
      - id
      - kind
      - model
      - status
      - stage
      - attempt
      - pack
      - dataset
      - parent
      - report
      - verdict
      - promoted
      - note
      - error
      - request
      - actor
      - finished_at
      title: AuditJob
    Auth:
      properties:
        type:
          type: string
          const: access_token
          title: Type
          default: access_token
        accessToken:
          $ref: '#/components/schemas/AccessToken'
      type: object
      required:
      - accessToken
      title: Auth
    Body_hub_paths:
      properties:
        paths:
          items:
            type: string
          type: array
          title: Paths
      type: object
      title: Body_hub_paths
    Call:
      properties:
        name:
          type: string
          title: Name
        arguments:
          additionalProperties:
            $ref: '#/components/schemas/JsonValue'
          type: object
          title: Arguments
      type: object
      required:
      - name
      - arguments
      title: Call
    Change:
      properties:
        created_at:
          type: string
          format: date-time
          title: Created At
        actor:
          type: string
          title: Actor
        action:
          type: string
          title: Action
        subject:
          type: string
          title: Subject
        detail:
          $ref: '#/components/schemas/ChangeDetail'
      type: object
      required:
      - created_at
      - actor
      - action
      - subject
      - detail
      title: Change
    ChangeDetail:
      properties:
        version:
          type: integer
          title: Version
        suites:
          additionalProperties:
            type: integer
          type: object
          title: Suites
        pack:
          type: string
          title: Pack
        release:
          type: integer
          title: Release
        reason:
          anyOf:
          - type: string
          - type: 'null'
          title: Reason
        packs:
          items:
            type: string
          type: array
          title: Packs
        keep:
          type: integer
          title: Keep
        name:
          type: string
          title: Name
        scopes:
          items:
            type: string
          type: array
          title: Scopes
        suite:
          type: string
          title: Suite
        tasks:
          items:
            type: string
          type: array
          title: Tasks
        variant:
          type: string
          title: Variant
        ids:
          items:
            type: string
          type: array
          title: Ids
        versions:
          type: integer
          title: Versions
        reports:
          type: integer
          title: Reports
        releases:
          type: integer
          title: Releases
        jobs:
          type: integer
          title: Jobs
        rows:
          type: integer
          title: Rows
        trained_packs:
          items:
            type: string
          type: array
          title: Trained Packs
        files:
          items:
            type: string
          type: array
          title: Files
      type: object
      title: ChangeDetail
      description: Each action has the fields that concern it.
    ChangedAnswer:
      properties:
        prompt:
          type: string
          title: Prompt
        before:
          type: string
          title: Before
          description: The start of the other pack's answer.
        after:
          type: string
          title: After
        share:
          type: number
          title: Share
      type: object
      required:
      - prompt
      - before
      - after
      - share
      title: ChangedAnswer
    ChunkJob:
      properties:
        created_at:
          type: string
          format: date-time
          title: Created At
        id:
          type: string
          title: Id
        kind:
          type: string
          const: chunk
          title: Kind
        model:
          type: string
          title: Model
        status:
          type: string
          enum:
          - queued
          - running
          - succeeded
          - failed
          - cancelled
          title: Status
        stage:
          anyOf:
          - type: string
          - type: 'null'
          title: Stage
        attempt:
          type: integer
          title: Attempt
        worker:
          anyOf:
          - type: string
          - type: 'null'
          title: Worker
        pack:
          anyOf:
          - type: string
          - type: 'null'
          title: Pack
        dataset:
          anyOf:
          - type: string
          - type: 'null'
          title: Dataset
          description: The digest of what a rollouts job made.
        parent:
          anyOf:
          - type: string
          - type: 'null'
          title: Parent
        report:
          anyOf:
          - type: string
          - type: 'null'
          title: Report
        verdict:
          anyOf:
          - type: string
            enum:
            - SHIP
            - WEAK_PASS
            - FAIL
            - BASELINE
          - type: 'null'
          title: Verdict
        promoted:
          type: boolean
          title: Promoted
        note:
          anyOf:
          - type: string
          - type: 'null'
          title: Note
          description: Why the pack was not promoted, or what an audit did.
        error:
          anyOf:
          - type: string
          - type: 'null'
          title: Error
        request:
          properties:
            start:
              type: integer
              title: Start
              description: The place of its first task, among the suite's train tasks.
          additionalProperties: false
          type: object
          required:
          - start
          title: ChunkRequest
        actor:
          type: string
          title: Actor
        finished_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Finished At
      type: object
      required:
      - created_at
      - id
      - kind
      - model
      - status
      - stage
      - attempt
      - pack
      - dataset
      - parent
      - report
      - verdict
      - promoted
      - note
      - error
      - request
      - actor
      - finished_at
      title: ChunkJob
    Compare:
      properties:
        when:
          type: string
          enum:
          - before
          - after
          title: When
          description: '`after` makes it an audit, which runs after promotion and can roll it back.'
          default: before
        suite:
          type: string
          maxLength: 96
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
          title: Suite
        metric:
          type: string
          pattern: ^(pass@[1-9]\d{0,2}|accuracy|lowest_recall|recall:[\w-]+)$
          title: Metric
          default: pass@1
        loop:
          anyOf:
          - type: string
            maxLength: 96
            pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
          - type: 'null'
          title: Loop
          description: 'Measure the pack as this loop''s critic: pass@k is then that of the fixer''s answers.'
        samples:
          type: integer
          maximum: 256.0
          minimum: 1.0
          title: Samples
          default: 1
        temperature:
          type: number
          maximum: 2.0
          minimum: 0.0
          title: Temperature
          default: 0
        type:
          type: string
          const: compare
          title: Type
        margin:
          type: number
          exclusiveMaximum: 1.0
          exclusiveMinimum: -1.0
          title: Margin
          default: 0.01
      additionalProperties: false
      type: object
      required:
      - suite
      - type
      title: Compare
    CompareFinding:
      properties:
        when:
          type: string
          enum:
          - before
          - after
          title: When
        verdict:
          type: string
          enum:
          - SHIP
          - WEAK_PASS
          - FAIL
          - BASELINE
          - UNMEASURED
          title: Verdict
        results:
          items:
            $ref: '#/components/schemas/TaskResult'
          type: array
          title: Results
        suite:
          type: string
          title: Suite
        metric:
          type: string
          title: Metric
        loop:
          anyOf:
          - type: string
          - type: 'null'
          title: Loop
        samples:
          type: integer
          title: Samples
        temperature:
          type: number
          title: Temperature
        tasks:
          type: integer
          title: Tasks
        production:
          anyOf:
          - type: number
          - type: 'null'
          title: Production
        candidate:
          anyOf:
          - type: number
          - type: 'null'
          title: Candidate
        verdicts:
          additionalProperties:
            additionalProperties:
              type: number
            type: object
          propertyNames:
            enum:
            - production
            - candidate
          type: object
          title: Verdicts
        type:
          type: string
          const: compare
          title: Type
        margin:
          type: number
          title: Margin
        won:
          type: integer
          title: Won
        lost:
          type: integer
          title: Lost
        delta:
          type: number
          title: Delta
          description: The candidate's score minus production's. `low` and `high` are its 95% interval.
        low:
          type: number
          title: Low
        high:
          type: number
          title: High
        tasks_needed:
          anyOf:
          - type: integer
          - type: 'null'
          title: Tasks Needed
          description: For SHIP at these rates. Null if it ships, or if no number would do.
      type: object
      required:
      - when
      - verdict
      - results
      - suite
      - metric
      - loop
      - samples
      - temperature
      - tasks
      - production
      - candidate
      - type
      - margin
      title: CompareFinding
      description: '`won` to `tasks_needed` are absent for a first pack, and where the check is UNMEASURED.'
    Confusion:
      properties:
        reference:
          type: string
          title: Reference
        answer:
          type: string
          title: Answer
        production:
          anyOf:
          - type: integer
          - type: 'null'
          title: Production
          description: How often production gave this answer.
        candidate:
          type: integer
          title: Candidate
      type: object
      required:
      - reference
      - answer
      - production
      - candidate
      title: Confusion
    Correction:
      properties:
        version:
          anyOf:
          - type: integer
            exclusiveMaximum: 2147483648.0
            minimum: 1.0
          - type: 'null'
          title: Version
          description: The version in which the ids were read. If the suite has a newer one, the request is refused.
        dry_run:
          type: boolean
          title: Dry Run
          default: false
        id:
          type: string
          title: Id
        reference:
          type: string
          maxLength: 1000000
          minLength: 1
          title: Reference
        accepted:
          items:
            type: string
          type: array
          maxItems: 1000
          title: Accepted
          description: Further right answers. They take the place of those that the task had.
          default: []
      additionalProperties: false
      type: object
      required:
      - id
      - reference
      title: Correction
    CurriculumStats:
      properties:
        rows:
          additionalProperties:
            additionalProperties:
              type: integer
            type: object
          type: object
          title: Rows
        anchor_share:
          type: number
          title: Anchor Share
        mean_prompt_tokens:
          type: number
          title: Mean Prompt Tokens
        mean_completion_tokens:
          type: number
          title: Mean Completion Tokens
        left_out:
          additionalProperties:
            type: integer
          type: object
          title: Left Out
      type: object
      required:
      - rows
      - anchor_share
      - mean_prompt_tokens
      - mean_completion_tokens
      - left_out
      title: CurriculumStats
      description: Of what a surgery trained on. `rows` counts by suite and kind, and `left_out` by cause.
    Dataset:
      properties:
        created_at:
          type: string
          format: date-time
          title: Created At
        name:
          type: string
          title: Name
        digest:
          type: string
          title: Digest
        rows:
          type: integer
          title: Rows
        stats:
          anyOf:
          - $ref: '#/components/schemas/ExampleStats'
          - $ref: '#/components/schemas/PreferenceStats'
          - $ref: '#/components/schemas/RolloutStats'
          - $ref: '#/components/schemas/AnswerStats'
          - $ref: '#/components/schemas/CurriculumStats'
          title: Stats
      type: object
      required:
      - created_at
      - name
      - digest
      - rows
      - stats
      title: Dataset
    DatasetForm:
      properties:
        name:
          type: string
          maxLength: 96
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
          title: Name
        file:
          type: string
          format: binary
          contentMediaType: application/octet-stream
          title: File
        columns:
          items:
            type: string
            maxLength: 300
            pattern: ^[^=]+=.*$
          type: array
          maxItems: 50
          title: Columns
          description: 'Such as `prompt=question`: the field, and the file''s column that holds it.'
          default: []
        template:
          anyOf:
          - type: string
            maxLength: 100000
          - type: 'null'
          title: Template
          description: The prompt, with `{{column}}` where a column's value goes.
        system:
          anyOf:
          - type: string
            maxLength: 100000
          - type: 'null'
          title: System
          description: The system prompt of the rows that have none.
        dry_run:
          type: boolean
          title: Dry Run
          description: Say how the file would be read, and store nothing.
          default: false
      additionalProperties: false
      type: object
      required:
      - name
      - file
      title: DatasetForm
    Decoding:
      properties:
        max_new_tokens:
          type: integer
          maximum: 32768.0
          minimum: 1.0
          title: Max New Tokens
          default: 512
        stop:
          items:
            type: string
            maxLength: 100
            minLength: 1
          type: array
          maxItems: 16
          title: Stop
          default: []
        repetition_penalty:
          type: number
          maximum: 2.0
          minimum: 0.5
          title: Repetition Penalty
          default: 1.0
        template:
          patternProperties:
            ^[a-z][a-z0-9_]*$:
              anyOf:
              - type: boolean
              - type: integer
              - type: number
              - type: string
                maxLength: 1000
          propertyNames:
            maxLength: 64
          type: object
          maxProperties: 16
          title: Template
          description: Options of the chat template, such as `enable_thinking`.
          default: {}
      additionalProperties: false
      type: object
      title: Decoding
    Deleted:
      properties:
        kind:
          type: string
          enum:
          - dataset
          - suite
          - pack
          - model
          title: Kind
        name:
          type: string
          title: Name
        dry_run:
          type: boolean
          title: Dry Run
        versions:
          type: integer
          title: Versions
          description: Of the suite, or uploads of the dataset.
          default: 0
        packs:
          items:
            type: string
          type: array
          title: Packs
          description: Their variants too.
          default: []
        reports:
          type: integer
          title: Reports
          default: 0
        releases:
          type: integer
          title: Releases
          default: 0
        jobs:
          type: integer
          title: Jobs
          default: 0
        trained_packs:
          items:
            type: string
          type: array
          title: Trained Packs
          description: They were trained on the dataset, and they stay.
          default: []
      type: object
      required:
      - kind
      - name
      - dry_run
      title: Deleted
      description: What went or, in a dry run, what would.
    Delivery:
      properties:
        created_at:
          type: string
          format: date-time
          title: Created At
        webhook:
          type: string
          title: Webhook
        event:
          type: string
          title: Event
        attempts:
          type: integer
          title: Attempts
        due_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Due At
        delivered_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Delivered At
        error:
          anyOf:
          - type: string
          - type: 'null'
          title: Error
      type: object
      required:
      - created_at
      - webhook
      - event
      - attempts
      - due_at
      - delivered_at
      - error
      title: Delivery
    Distance:
      properties:
        pack:
          type: string
          title: Pack
        share:
          type: number
          title: Share
          description: Of that pack's tokens, those that the candidate would change.
        prompts:
          type: integer
          title: Prompts
        tokens:
          type: integer
          title: Tokens
        most_changed:
          items:
            $ref: '#/components/schemas/ChangedAnswer'
          type: array
          title: Most Changed
      type: object
      required:
      - pack
      - share
      - prompts
      - tokens
      - most_changed
      title: Distance
      description: How far the candidate is from another pack, on general prompts that no suite covers.
    Distances:
      properties:
        production:
          anyOf:
          - $ref: '#/components/schemas/Distance'
          - type: 'null'
        imported:
          anyOf:
          - $ref: '#/components/schemas/Distance'
          - type: 'null'
          description: The imported model that the candidate descends from.
      type: object
      required:
      - production
      - imported
      title: Distances
      description: Each is null where there is no such other pack, or its weights are gone.
    Drift:
      properties:
        when:
          type: string
          enum:
          - before
          - after
          title: When
          description: '`after` makes it an audit, which runs after promotion and can roll it back.'
          default: before
        type:
          type: string
          const: drift
          title: Type
        max:
          type: number
          exclusiveMaximum: 1.0
          minimum: 0.0
          title: Max
          description: The largest share of tokens that the pack may change.
        against:
          type: string
          enum:
          - production
          - imported
          title: Against
          default: production
      additionalProperties: false
      type: object
      required:
      - type
      - max
      title: Drift
    DriftFinding:
      properties:
        when:
          type: string
          enum:
          - before
          - after
          title: When
        verdict:
          type: string
          enum:
          - SHIP
          - WEAK_PASS
          - FAIL
          - BASELINE
          - UNMEASURED
          title: Verdict
        results:
          items:
            $ref: '#/components/schemas/TaskResult'
          type: array
          title: Results
        type:
          type: string
          const: drift
          title: Type
        suite:
          type: 'null'
          title: Suite
        max:
          type: number
          title: Max
        against:
          type: string
          enum:
          - production
          - imported
          title: Against
        share:
          anyOf:
          - type: number
          - type: 'null'
          title: Share
      type: object
      required:
      - when
      - verdict
      - results
      - type
      - suite
      - max
      - against
      - share
      title: DriftFinding
    EditedSuite:
      properties:
        created_at:
          type: string
          format: date-time
          title: Created At
        name:
          type: string
          title: Name
        version:
          type: integer
          title: Version
        grader:
          type: string
          title: Grader
        digest:
          type: string
          title: Digest
        tasks:
          type: integer
          title: Tasks
        holdout:
          type: integer
          title: Holdout
        databases:
          additionalProperties:
            type: string
          type: object
          title: Databases
        options:
          $ref: '#/components/schemas/SuiteOptions'
          description: What it remembers, and its later uploads inherit.
        dry_run:
          type: boolean
          title: Dry Run
        edited:
          items:
            $ref: '#/components/schemas/StoredTask'
          type: array
          title: Edited
          description: The removed tasks as they were, or the corrected one as it is.
      type: object
      required:
      - created_at
      - name
      - version
      - grader
      - digest
      - tasks
      - holdout
      - databases
      - options
      - dry_run
      - edited
      title: EditedSuite
    Ended:
      properties:
        kind:
          type: string
          title: Kind
        model:
          type: string
          title: Model
        pack:
          anyOf:
          - type: string
          - type: 'null'
          title: Pack
        dataset:
          anyOf:
          - type: string
          - type: 'null'
          title: Dataset
        verdict:
          anyOf:
          - type: string
          - type: 'null'
          title: Verdict
        promoted:
          type: boolean
          title: Promoted
        note:
          anyOf:
          - type: string
          - type: 'null'
          title: Note
        error:
          anyOf:
          - type: string
          - type: 'null'
          title: Error
        job:
          type: string
          title: Job
        release:
          type: integer
          title: Release
      type: object
      required:
      - kind
      - model
      - pack
      - dataset
      - verdict
      - promoted
      - note
      - error
      - job
      - release
      title: Ended
    Endpoint:
      properties:
        created_at:
          type: string
          format: date-time
          title: Created At
        name:
          type: string
          title: Name
        url:
          type: string
          title: Url
        model:
          type: string
          title: Model
        max_tokens:
          type: integer
          title: Max Tokens
        timeout_seconds:
          type: number
          title: Timeout Seconds
      type: object
      required:
      - created_at
      - name
      - url
      - model
      - max_tokens
      - timeout_seconds
      title: Endpoint
    EndpointRequest:
      properties:
        url:
          type: string
          maxLength: 2083
          minLength: 1
          format: uri
          title: Url
          description: Up to, and without, /chat/completions.
        model:
          type: string
          maxLength: 1000
          minLength: 1
          title: Model
        key:
          anyOf:
          - type: string
            maxLength: 4096
            pattern: ^[!-~]+$
          - type: 'null'
          title: Key
          description: It is stored encrypted, and never shown again.
        max_tokens:
          type: integer
          maximum: 100000.0
          minimum: 1.0
          title: Max Tokens
          description: A model's reasoning counts against it. An answer that reaches it is an error.
          default: 2048
        timeout_seconds:
          type: number
          maximum: 3600.0
          exclusiveMinimum: 0.0
          title: Timeout Seconds
          default: 120
      additionalProperties: false
      type: object
      required:
      - url
      - model
      title: EndpointRequest
    ExampleStats:
      properties:
        completions:
          type: integer
          title: Completions
        mean_characters:
          type: number
          title: Mean Characters
      type: object
      required:
      - completions
      - mean_characters
      title: ExampleStats
      description: Of prompts, with or without completions.
    File:
      properties:
        path:
          type: string
          title: Path
        size:
          type: integer
          title: Size
        sha256:
          type: string
          title: Sha256
      type: object
      required:
      - path
      - size
      - sha256
      title: File
    Floor:
      properties:
        when:
          type: string
          enum:
          - before
          - after
          title: When
          description: '`after` makes it an audit, which runs after promotion and can roll it back.'
          default: before
        suite:
          type: string
          maxLength: 96
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
          title: Suite
        metric:
          type: string
          pattern: ^(pass@[1-9]\d{0,2}|accuracy|lowest_recall|recall:[\w-]+)$
          title: Metric
          default: pass@1
        loop:
          anyOf:
          - type: string
            maxLength: 96
            pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
          - type: 'null'
          title: Loop
          description: 'Measure the pack as this loop''s critic: pass@k is then that of the fixer''s answers.'
        samples:
          type: integer
          maximum: 256.0
          minimum: 1.0
          title: Samples
          default: 1
        temperature:
          type: number
          maximum: 2.0
          minimum: 0.0
          title: Temperature
          default: 0
        type:
          type: string
          const: floor
          title: Type
        min:
          anyOf:
          - type: number
            maximum: 1.0
            minimum: 0.0
          - type: 'null'
          title: Min
        max_drop:
          anyOf:
          - type: number
            maximum: 1.0
            minimum: 0.0
          - type: 'null'
          title: Max Drop
        split:
          type: string
          enum:
          - train
          - holdout
          title: Split
          default: holdout
        tag:
          anyOf:
          - type: string
          - type: 'null'
          title: Tag
      additionalProperties: false
      type: object
      required:
      - suite
      - type
      title: Floor
    FloorFinding:
      properties:
        when:
          type: string
          enum:
          - before
          - after
          title: When
        verdict:
          type: string
          enum:
          - SHIP
          - WEAK_PASS
          - FAIL
          - BASELINE
          - UNMEASURED
          title: Verdict
        results:
          items:
            $ref: '#/components/schemas/TaskResult'
          type: array
          title: Results
        suite:
          type: string
          title: Suite
        metric:
          type: string
          title: Metric
        loop:
          anyOf:
          - type: string
          - type: 'null'
          title: Loop
        samples:
          type: integer
          title: Samples
        temperature:
          type: number
          title: Temperature
        tasks:
          type: integer
          title: Tasks
        production:
          anyOf:
          - type: number
          - type: 'null'
          title: Production
        candidate:
          anyOf:
          - type: number
          - type: 'null'
          title: Candidate
        verdicts:
          additionalProperties:
            additionalProperties:
              type: number
            type: object
          propertyNames:
            enum:
            - production
            - candidate
          type: object
          title: Verdicts
        type:
          type: string
          const: floor
          title: Type
        min:
          anyOf:
          - type: number
          - type: 'null'
          title: Min
        max_drop:
          anyOf:
          - type: number
          - type: 'null'
          title: Max Drop
        split:
          type: string
          enum:
          - train
          - holdout
          title: Split
        tag:
          anyOf:
          - type: string
          - type: 'null'
          title: Tag
      type: object
      required:
      - when
      - verdict
      - results
      - suite
      - metric
      - loop
      - samples
      - temperature
      - tasks
      - production
      - candidate
      - type
      - min
      - max_drop
      - split
      - tag
      title: FloorFinding
    GateConfig:
      properties:
        accept:
          type: string
          enum:
          - SHIP
          - WEAK_PASS
          title: Accept
          description: The worst verdict that passes.
          default: SHIP
        approve:
          type: boolean
          title: Approve
          description: Leave every passing pack for a person to promote.
          default: false
        checks:
          items:
            oneOf:
            - $ref: '#/components/schemas/Anchors'
            - $ref: '#/components/schemas/Compare'
            - $ref: '#/components/schemas/Floor'
            - $ref: '#/components/schemas/Regressions'
            - $ref: '#/components/schemas/Drift'
            discriminator:
              propertyName: type
              mapping:
                anchors: '#/components/schemas/Anchors'
                compare: '#/components/schemas/Compare'
                drift: '#/components/schemas/Drift'
                floor: '#/components/schemas/Floor'
                regressions: '#/components/schemas/Regressions'
          type: array
          maxItems: 400
          title: Checks
        fail_fast:
          type: boolean
          title: Fail Fast
          description: Stop as soon as the pack has lost more anchors than it may. Its report is then partial.
          default: false
        runner:
          anyOf:
          - type: string
            maxLength: 96
            pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
          - type: 'null'
          title: Runner
          description: A runner that the workers' operator has configured. Both packs answer through it.
        variants:
          patternProperties:
            ^[A-Za-z0-9][A-Za-z0-9._-]*$:
              $ref: '#/components/schemas/VariantRule'
          propertyNames:
            maxLength: 96
          type: object
          maxProperties: 20
          title: Variants
          description: By a variant's name, such as `q4`.
          default: {}
      additionalProperties: false
      type: object
      required:
      - checks
      title: GateConfig
      description: A gate.
    GateJob:
      properties:
        created_at:
          type: string
          format: date-time
          title: Created At
        id:
          type: string
          title: Id
        kind:
          type: string
          const: gate
          title: Kind
        model:
          type: string
          title: Model
        status:
          type: string
          enum:
          - queued
          - running
          - succeeded
          - failed
          - cancelled
          title: Status
        stage:
          anyOf:
          - type: string
          - type: 'null'
          title: Stage
        attempt:
          type: integer
          title: Attempt
        worker:
          anyOf:
          - type: string
          - type: 'null'
          title: Worker
        pack:
          anyOf:
          - type: string
          - type: 'null'
          title: Pack
        dataset:
          anyOf:
          - type: string
          - type: 'null'
          title: Dataset
          description: The digest of what a rollouts job made.
        parent:
          anyOf:
          - type: string
          - type: 'null'
          title: Parent
        report:
          anyOf:
          - type: string
          - type: 'null'
          title: Report
        verdict:
          anyOf:
          - type: string
            enum:
            - SHIP
            - WEAK_PASS
            - FAIL
            - BASELINE
          - type: 'null'
          title: Verdict
        promoted:
          type: boolean
          title: Promoted
        note:
          anyOf:
          - type: string
          - type: 'null'
          title: Note
          description: Why the pack was not promoted, or what an audit did.
        error:
          anyOf:
          - type: string
          - type: 'null'
          title: Error
        request:
          properties: {}
          additionalProperties: false
          type: object
          title: GateRequest
          description: The job's `pack` is all that it needs.
        actor:
          type: string
          title: Actor
        finished_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Finished At
      type: object
      required:
      - created_at
      - id
      - kind
      - model
      - status
      - stage
      - attempt
      - pack
      - dataset
      - parent
      - report
      - verdict
      - promoted
      - note
      - error
      - request
      - actor
      - finished_at
      title: GateJob
    HTTPValidationError:
      properties:
        detail:
          items:
            $ref: '#/components/schemas/ValidationError'
          type: array
          title: Detail
      type: object
      title: HTTPValidationError
    Hashes:
      properties:
        sha256:
          items:
            type: string
            pattern: ^[0-9a-f]{64}$
          type: array
          maxItems: 1000
          title: Sha256
      additionalProperties: false
      type: object
      required:
      - sha256
      title: Hashes
    Health:
      properties:
        status:
          type: string
          const: ok
          title: Status
      type: object
      required:
      - status
      title: Health
    Holdout:
      properties:
        won:
          type: integer
          title: Won
        lost:
          type: integer
          title: Lost
        tasks:
          type: integer
          title: Tasks
        passed:
          type: integer
          title: Passed
        tags:
          additionalProperties:
            $ref: '#/components/schemas/Tally'
          type: object
          title: Tags
        left_out:
          type: integer
          title: Left Out
          description: Tasks that do not count, as a pack or its ancestors trained on them.
        candidates_tried:
          type: integer
          title: Candidates Tried
          description: The packs that have met this holdout. The more, the likelier a lucky one.
      type: object
      required:
      - won
      - lost
      - tasks
      - passed
      - left_out
      - candidates_tried
      title: Holdout
      description: Over the holdouts of all the suites that were measured, whatever the checks are.
    ImportJob:
      properties:
        created_at:
          type: string
          format: date-time
          title: Created At
        id:
          type: string
          title: Id
        kind:
          type: string
          const: import
          title: Kind
        model:
          type: string
          title: Model
        status:
          type: string
          enum:
          - queued
          - running
          - succeeded
          - failed
          - cancelled
          title: Status
        stage:
          anyOf:
          - type: string
          - type: 'null'
          title: Stage
        attempt:
          type: integer
          title: Attempt
        worker:
          anyOf:
          - type: string
          - type: 'null'
          title: Worker
        pack:
          anyOf:
          - type: string
          - type: 'null'
          title: Pack
        dataset:
          anyOf:
          - type: string
          - type: 'null'
          title: Dataset
          description: The digest of what a rollouts job made.
        parent:
          anyOf:
          - type: string
          - type: 'null'
          title: Parent
        report:
          anyOf:
          - type: string
          - type: 'null'
          title: Report
        verdict:
          anyOf:
          - type: string
            enum:
            - SHIP
            - WEAK_PASS
            - FAIL
            - BASELINE
          - type: 'null'
          title: Verdict
        promoted:
          type: boolean
          title: Promoted
        note:
          anyOf:
          - type: string
          - type: 'null'
          title: Note
          description: Why the pack was not promoted, or what an audit did.
        error:
          anyOf:
          - type: string
          - type: 'null'
          title: Error
        request:
          properties:
            model:
              type: string
              maxLength: 96
              pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
              title: Model
              default: default
            base:
              anyOf:
              - type: string
                maxLength: 200
              - type: 'null'
              title: Base
              description: The id of a stored pack.
            promote:
              type: boolean
              title: Promote
              default: true
            source:
              anyOf:
              - type: string
                maxLength: 1000
                minLength: 1
                pattern: ^[^\x00]*$
              - $ref: '#/components/schemas/Upload'
              title: Source
              description: A Hugging Face id, the absolute path of a folder under PACKGATE_IMPORT_ROOTS, or an upload.
            decoding:
              $ref: '#/components/schemas/Decoding'
              default:
                max_new_tokens: 512
                stop: []
                repetition_penalty: 1.0
          additionalProperties: false
          type: object
          required:
          - source
          title: ImportRequest
        actor:
          type: string
          title: Actor
        finished_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Finished At
      type: object
      required:
      - created_at
      - id
      - kind
      - model
      - status
      - stage
      - attempt
      - pack
      - dataset
      - parent
      - report
      - verdict
      - promoted
      - note
      - error
      - request
      - actor
      - finished_at
      title: ImportJob
    ImportRequest:
      properties:
        model:
          type: string
          maxLength: 96
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
          title: Model
          default: default
        base:
          anyOf:
          - type: string
            maxLength: 200
          - type: 'null'
          title: Base
          description: The id of a stored pack.
        promote:
          type: boolean
          title: Promote
          default: true
        source:
          anyOf:
          - type: string
            maxLength: 1000
            minLength: 1
            pattern: ^[^\x00]*$
          - $ref: '#/components/schemas/Upload'
          title: Source
          description: A Hugging Face id, the absolute path of a folder under PACKGATE_IMPORT_ROOTS, or an upload.
        decoding:
          $ref: '#/components/schemas/Decoding'
          default:
            max_new_tokens: 512
            stop: []
            repetition_penalty: 1.0
      additionalProperties: false
      type: object
      required:
      - source
      title: ImportRequest
    JobEvent:
      properties:
        type:
          type: string
          enum:
          - job.succeeded
          - job.failed
          - job.cancelled
          title: Type
        data:
          $ref: '#/components/schemas/Ended'
      type: object
      required:
      - type
      - data
      title: JobEvent
      description: A job ended.
    JsonValue: {}
    Judged:
      properties:
        model:
          type: string
          title: Model
        release:
          type: integer
          title: Release
        pack:
          type: string
          title: Pack
        name:
          type: string
          title: Name
        variant:
          type: string
          title: Variant
        digest:
          type: string
          title: Digest
        verdict:
          type: string
          title: Verdict
      type: object
      required:
      - model
      - release
      - pack
      - name
      - variant
      - digest
      - verdict
      title: Judged
    Labels:
      properties:
        suite:
          type: string
          title: Suite
        split:
          type: string
          enum:
          - train
          - holdout
          title: Split
        recall:
          additionalProperties:
            $ref: '#/components/schemas/Recall'
          type: object
          title: Recall
        confusions:
          items:
            $ref: '#/components/schemas/Confusion'
          type: array
          title: Confusions
          description: The candidate's commonest.
        no_label:
          type: integer
          title: No Label
          description: How many of the candidate's answers are no label at all.
        not_labels:
          items:
            $ref: '#/components/schemas/NotALabel'
          type: array
          title: Not Labels
          description: The commonest of those.
      type: object
      required:
      - suite
      - split
      - recall
      - confusions
      - no_label
      - not_labels
      title: Labels
      description: For a suite whose references are a small set of labels.
    LargeFile:
      properties:
        oid:
          type: string
          title: Oid
        size:
          type: integer
          title: Size
        pointerSize:
          type: integer
          title: Pointersize
          default: 0
      type: object
      required:
      - oid
      - size
      title: LargeFile
    Loop-Input:
      properties:
        planner:
          $ref: '#/components/schemas/Role'
        critics:
          patternProperties:
            ^[A-Za-z0-9][A-Za-z0-9._-]*$:
              $ref: '#/components/schemas/Role'
          propertyNames:
            maxLength: 96
          type: object
          maxProperties: 8
          minProperties: 1
          title: Critics
        fixer:
          $ref: '#/components/schemas/Role'
        skip_fixer_if_it_runs:
          type: boolean
          title: Skip Fixer If It Runs
          default: false
      additionalProperties: false
      type: object
      required:
      - planner
      - critics
      - fixer
      title: Loop
    Losses:
      properties:
        wins:
          type: integer
          title: Wins
          description: The holdout tasks that production passes.
        lost:
          items:
            type: string
          type: array
          title: Lost
          description: The ids of those that the candidate fails.
        low:
          type: number
          title: Low
          description: The exact lower bound on the share that is lost.
      type: object
      required:
      - wins
      - lost
      - low
      title: Losses
    Miss:
      properties:
        suite:
          type: string
          title: Suite
        id:
          type: string
          title: Id
        output:
          type: string
          title: Output
        reference:
          anyOf:
          - type: string
          - type: 'null'
          title: Reference
        reason:
          anyOf:
          - type: string
          - type: 'null'
          title: Reason
      type: object
      required:
      - suite
      - id
      - output
      - reference
      - reason
      title: Miss
    Missing:
      properties:
        missing:
          items:
            type: string
          type: array
          title: Missing
      type: object
      required:
      - missing
      title: Missing
    Model:
      properties:
        created_at:
          type: string
          format: date-time
          title: Created At
        description:
          type: string
          title: Description
          default: ''
        labels:
          additionalProperties:
            type: string
          type: object
          title: Labels
        name:
          type: string
          title: Name
        gate_version:
          type: integer
          title: Gate Version
        release:
          type: integer
          title: Release
        gate:
          $ref: '#/components/schemas/GateConfig'
        suites:
          additionalProperties:
            type: integer
          type: object
          title: Suites
          description: The version of each suite that the gate names.
        loops:
          additionalProperties:
            type: integer
          type: object
          title: Loops
        production:
          anyOf:
          - type: string
          - type: 'null'
          title: Production
      type: object
      required:
      - created_at
      - name
      - gate_version
      - release
      - gate
      - suites
      - loops
      - production
      title: Model
    ModelInfo:
      properties:
        id:
          type: string
          title: Id
        sha:
          type: string
          title: Sha
        private:
          type: boolean
          title: Private
          default: true
        library_name:
          type: string
          title: Library Name
          default: transformers
        pipeline_tag:
          type: string
          title: Pipeline Tag
          default: text-generation
        tags:
          items:
            type: string
          type: array
          title: Tags
          default:
          - packgate
        siblings:
          items:
            $ref: '#/components/schemas/Sibling'
          type: array
          title: Siblings
      type: object
      required:
      - id
      - sha
      - siblings
      title: ModelInfo
    ModelRequest:
      properties:
        gate:
          anyOf:
          - $ref: '#/components/schemas/GateConfig'
          - type: 'null'
        suites:
          anyOf:
          - items:
              type: string
              maxLength: 96
              pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
            type: array
            maxItems: 100
            minItems: 1
          - type: 'null'
          title: Suites
          description: Asks for the default gate on these suites.
      additionalProperties: false
      type: object
      title: ModelRequest
    ModelSummary:
      properties:
        created_at:
          type: string
          format: date-time
          title: Created At
        description:
          type: string
          title: Description
          default: ''
        labels:
          additionalProperties:
            type: string
          type: object
          title: Labels
        name:
          type: string
          title: Name
        gate_version:
          type: integer
          title: Gate Version
        release:
          type: integer
          title: Release
      type: object
      required:
      - created_at
      - name
      - gate_version
      - release
      title: ModelSummary
    Moved:
      properties:
        model:
          type: string
          title: Model
        release:
          type: integer
          title: Release
        pack:
          type: string
          title: Pack
        digest:
          type: string
          title: Digest
        previous:
          anyOf:
          - type: string
          - type: 'null'
          title: Previous
        actor:
          type: string
          title: Actor
        reason:
          anyOf:
          - type: string
          - type: 'null'
          title: Reason
      type: object
      required:
      - model
      - release
      - pack
      - digest
      - previous
      - actor
      - reason
      title: Moved
    NewToken:
      properties:
        created_at:
          type: string
          format: date-time
          title: Created At
        id:
          type: string
          title: Id
        name:
          type: string
          title: Name
        scopes:
          items:
            type: string
          type: array
          title: Scopes
        revoked_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Revoked At
        token:
          anyOf:
          - type: string
          - type: 'null'
          title: Token
          description: Shown once, and not again when an Idempotency-Key is repeated.
      type: object
      required:
      - created_at
      - id
      - name
      - scopes
      - revoked_at
      title: NewToken
    NewVariant:
      properties:
        name:
          type: string
          maxLength: 96
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
          title: Name
        source:
          anyOf:
          - type: string
            maxLength: 1000
            minLength: 1
            pattern: ^[^\x00]*$
          - $ref: '#/components/schemas/Upload'
          - type: 'null'
          title: Source
          description: 'An upload, or an absolute path under PACKGATE_IMPORT_ROOTS: a GGUF file, or a quantised
            model''s folder.


            Left out, a worker makes the variant: `lora` by itself, and any other with its converter of that name.'
        promote:
          type: boolean
          title: Promote
          default: true
      additionalProperties: false
      type: object
      required:
      - name
      title: NewVariant
    NewWebhook:
      properties:
        created_at:
          type: string
          format: date-time
          title: Created At
        id:
          type: string
          title: Id
        url:
          type: string
          title: Url
        events:
          items:
            type: string
          type: array
          title: Events
        format:
          type: string
          title: Format
          default: standard
        secret:
          type: string
          title: Secret
      type: object
      required:
      - created_at
      - id
      - url
      - events
      - secret
      title: NewWebhook
    NextRequest:
      properties:
        why:
          type: string
          title: Why
        method:
          type: string
          const: POST
          title: Method
        path:
          type: string
          enum:
          - /surgeries
          - /training-jobs
          - /rollouts
          title: Path
        body:
          anyOf:
          - $ref: '#/components/schemas/SurgeryRequest'
          - $ref: '#/components/schemas/TrainingRequest'
          - $ref: '#/components/schemas/RolloutRequest'
          title: Body
      type: object
      required:
      - why
      - method
      - path
      - body
      title: NextRequest
    NotALabel:
      properties:
        answer:
          type: string
          title: Answer
        count:
          type: integer
          title: Count
      type: object
      required:
      - answer
      - count
      title: NotALabel
    Notes:
      properties:
        description:
          type: string
          title: Description
        labels:
          additionalProperties:
            type: string
          type: object
          title: Labels
      type: object
      required:
      - description
      - labels
      title: Notes
    NotesChange:
      properties:
        description:
          anyOf:
          - type: string
            maxLength: 5000
            pattern: ^[^\x00]*$
          - type: 'null'
          title: Description
        labels:
          patternProperties:
            ^[A-Za-z0-9][A-Za-z0-9._-]*$:
              anyOf:
              - type: string
                maxLength: 200
                pattern: ^[^\x00]*$
              - type: 'null'
          propertyNames:
            maxLength: 96
          type: object
          maxProperties: 50
          title: Labels
          description: Null removes a label.
          default: {}
      additionalProperties: false
      type: object
      title: NotesChange
      description: What is left out stays as it is.
    Pack:
      properties:
        created_at:
          type: string
          format: date-time
          title: Created At
        description:
          type: string
          title: Description
          default: ''
        labels:
          additionalProperties:
            type: string
          type: object
          title: Labels
        id:
          type: string
          title: Id
        model:
          type: string
          title: Model
        digest:
          type: string
          title: Digest
        files:
          items:
            $ref: '#/components/schemas/File'
          type: array
          title: Files
        dtype:
          type: string
          title: Dtype
        decoding:
          $ref: '#/components/schemas/Decoding'
        parent:
          anyOf:
          - type: string
          - type: 'null'
          title: Parent
        source:
          anyOf:
          - type: string
          - type: 'null'
          title: Source
        adapter:
          items:
            $ref: '#/components/schemas/File'
          type: array
          title: Adapter
        recipe:
          anyOf:
          - $ref: '#/components/schemas/Recipe'
          - $ref: '#/components/schemas/TrainingRecipe'
          - type: 'null'
          title: Recipe
        dataset:
          anyOf:
          - type: string
          - type: 'null'
          title: Dataset
          description: The digest of what it was trained on.
        versions:
          additionalProperties:
            type: string
          type: object
          title: Versions
        job:
          type: string
          title: Job
        pinned:
          type: boolean
          title: Pinned
        collected_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Collected At
          description: When `packgate gc` removed its weights.
        variant:
          anyOf:
          - type: string
          - type: 'null'
          title: Variant
          description: Its name, if this is a variant of the pack `parent`.
      type: object
      required:
      - created_at
      - id
      - model
      - digest
      - files
      - dtype
      - decoding
      - parent
      - source
      - adapter
      - recipe
      - dataset
      - versions
      - job
      - pinned
      - collected_at
      title: Pack
    ? Page_Annotated_Union_ImportJob__SurgeryJob__TrainingJob__VariantJob__TryJob__GateJob__AuditJob__RecheckJob__RolloutsJob__ChunkJob___Discriminator__
    : properties:
        items:
          items:
            oneOf:
            - $ref: '#/components/schemas/ImportJob'
            - $ref: '#/components/schemas/SurgeryJob'
            - $ref: '#/components/schemas/TrainingJob'
            - $ref: '#/components/schemas/VariantJob'
            - $ref: '#/components/schemas/TryJob'
            - $ref: '#/components/schemas/GateJob'
            - $ref: '#/components/schemas/AuditJob'
            - $ref: '#/components/schemas/RecheckJob'
            - $ref: '#/components/schemas/RolloutsJob'
            - $ref: '#/components/schemas/ChunkJob'
            discriminator:
              propertyName: kind
              mapping:
                audit: '#/components/schemas/AuditJob'
                chunk: '#/components/schemas/ChunkJob'
                gate: '#/components/schemas/GateJob'
                import: '#/components/schemas/ImportJob'
                recheck: '#/components/schemas/RecheckJob'
                rollouts: '#/components/schemas/RolloutsJob'
                surgery: '#/components/schemas/SurgeryJob'
                training: '#/components/schemas/TrainingJob'
                try: '#/components/schemas/TryJob'
                variant: '#/components/schemas/VariantJob'
          type: array
          title: Items
        next:
          anyOf:
          - type: string
          - type: 'null'
          title: Next
      type: object
      required:
      - items
      - next
      title: Page[Annotated[Union[ImportJob, SurgeryJob, TrainingJob, VariantJob, TryJob, GateJob, AuditJob, RecheckJob,
        RolloutsJob, ChunkJob], Discriminator]]
    Page_Change_:
      properties:
        items:
          items:
            $ref: '#/components/schemas/Change'
          type: array
          title: Items
        next:
          anyOf:
          - type: string
          - type: 'null'
          title: Next
      type: object
      required:
      - items
      - next
      title: Page[Change]
    Page_Dataset_:
      properties:
        items:
          items:
            $ref: '#/components/schemas/Dataset'
          type: array
          title: Items
        next:
          anyOf:
          - type: string
          - type: 'null'
          title: Next
      type: object
      required:
      - items
      - next
      title: Page[Dataset]
    Page_Delivery_:
      properties:
        items:
          items:
            $ref: '#/components/schemas/Delivery'
          type: array
          title: Items
        next:
          anyOf:
          - type: string
          - type: 'null'
          title: Next
      type: object
      required:
      - items
      - next
      title: Page[Delivery]
    Page_Endpoint_:
      properties:
        items:
          items:
            $ref: '#/components/schemas/Endpoint'
          type: array
          title: Items
        next:
          anyOf:
          - type: string
          - type: 'null'
          title: Next
      type: object
      required:
      - items
      - next
      title: Page[Endpoint]
    Page_Loop_:
      properties:
        items:
          items:
            $ref: '#/components/schemas/packgate__schemas__responses__admin__Loop'
          type: array
          title: Items
        next:
          anyOf:
          - type: string
          - type: 'null'
          title: Next
      type: object
      required:
      - items
      - next
      title: Page[Loop]
    Page_ModelSummary_:
      properties:
        items:
          items:
            $ref: '#/components/schemas/ModelSummary'
          type: array
          title: Items
        next:
          anyOf:
          - type: string
          - type: 'null'
          title: Next
      type: object
      required:
      - items
      - next
      title: Page[ModelSummary]
    Page_Pack_:
      properties:
        items:
          items:
            $ref: '#/components/schemas/Pack'
          type: array
          title: Items
        next:
          anyOf:
          - type: string
          - type: 'null'
          title: Next
      type: object
      required:
      - items
      - next
      title: Page[Pack]
    Page_Release_:
      properties:
        items:
          items:
            $ref: '#/components/schemas/Release'
          type: array
          title: Items
        next:
          anyOf:
          - type: string
          - type: 'null'
          title: Next
      type: object
      required:
      - items
      - next
      title: Page[Release]
    Page_ReportSummary_:
      properties:
        items:
          items:
            $ref: '#/components/schemas/ReportSummary'
          type: array
          title: Items
        next:
          anyOf:
          - type: string
          - type: 'null'
          title: Next
      type: object
      required:
      - items
      - next
      title: Page[ReportSummary]
    Page_StoredTask_:
      properties:
        items:
          items:
            $ref: '#/components/schemas/StoredTask'
          type: array
          title: Items
        next:
          anyOf:
          - type: string
          - type: 'null'
          title: Next
      type: object
      required:
      - items
      - next
      title: Page[StoredTask]
    Page_Suite_:
      properties:
        items:
          items:
            $ref: '#/components/schemas/Suite'
          type: array
          title: Items
        next:
          anyOf:
          - type: string
          - type: 'null'
          title: Next
      type: object
      required:
      - items
      - next
      title: Page[Suite]
    Page_Token_:
      properties:
        items:
          items:
            $ref: '#/components/schemas/Token'
          type: array
          title: Items
        next:
          anyOf:
          - type: string
          - type: 'null'
          title: Next
      type: object
      required:
      - items
      - next
      title: Page[Token]
    Page_Webhook_:
      properties:
        items:
          items:
            $ref: '#/components/schemas/Webhook'
          type: array
          title: Items
        next:
          anyOf:
          - type: string
          - type: 'null'
          title: Next
      type: object
      required:
      - items
      - next
      title: Page[Webhook]
    Page_Worker_:
      properties:
        items:
          items:
            $ref: '#/components/schemas/Worker'
          type: array
          title: Items
        next:
          anyOf:
          - type: string
          - type: 'null'
          title: Next
      type: object
      required:
      - items
      - next
      title: Page[Worker]
    Pairs:
      properties:
        train:
          type: integer
          title: Train
        test:
          type: integer
          title: Test
      type: object
      required:
      - train
      - test
      title: Pairs
    Pinned:
      properties:
        suite_version:
          type: integer
          title: Suite Version
        pack:
          type: string
          title: Pack
        critic:
          type: string
          title: Critic
        loop:
          $ref: '#/components/schemas/packgate__schemas__roles__Loop'
      additionalProperties: false
      type: object
      required:
      - suite_version
      - pack
      - critic
      - loop
      title: Pinned
      description: What all the chunks of a rollouts job see, whatever changes while they run.
    PinnedRollouts:
      properties:
        asked:
          $ref: '#/components/schemas/RolloutRequest'
        pinned:
          $ref: '#/components/schemas/Pinned'
      additionalProperties: false
      type: object
      required:
      - asked
      - pinned
      title: PinnedRollouts
    PreferenceStats:
      properties:
        pairs:
          $ref: '#/components/schemas/Pairs'
        says_correct:
          $ref: '#/components/schemas/Sides'
        gap:
          type: number
          title: Gap
      type: object
      required:
      - pairs
      - says_correct
      - gap
      title: PreferenceStats
    Preview:
      properties:
        id:
          type: string
          title: Id
        messages:
          items:
            $ref: '#/components/schemas/packgate__schemas__responses__data__Message'
          type: array
          title: Messages
        tools:
          items:
            type: string
          type: array
          title: Tools
          description: Their names.
        references:
          items:
            type: string
          type: array
          title: References
        tool_calls:
          items:
            $ref: '#/components/schemas/Call'
          type: array
          title: Tool Calls
        conditions:
          items:
            type: string
          type: array
          title: Conditions
          description: Each as promptfoo writes it, such as `icontains:thanks`.
      type: object
      required:
      - id
      - messages
      - tools
      - references
      - tool_calls
      - conditions
      title: Preview
      description: A task as the model will see it, and what it should answer.
    Problem:
      properties:
        type:
          type: string
          title: Type
          default: about:blank
        title:
          type: string
          title: Title
        status:
          type: integer
          title: Status
        detail:
          type: string
          title: Detail
      type: object
      required:
      - title
      - status
      - detail
      title: Problem
    Production:
      properties:
        created_at:
          type: string
          format: date-time
          title: Created At
        description:
          type: string
          title: Description
          default: ''
        labels:
          additionalProperties:
            type: string
          type: object
          title: Labels
        id:
          type: string
          title: Id
        model:
          type: string
          title: Model
        digest:
          type: string
          title: Digest
        files:
          items:
            $ref: '#/components/schemas/File'
          type: array
          title: Files
        dtype:
          type: string
          title: Dtype
        decoding:
          $ref: '#/components/schemas/Decoding'
        parent:
          anyOf:
          - type: string
          - type: 'null'
          title: Parent
        source:
          anyOf:
          - type: string
          - type: 'null'
          title: Source
        adapter:
          items:
            $ref: '#/components/schemas/File'
          type: array
          title: Adapter
        recipe:
          anyOf:
          - $ref: '#/components/schemas/Recipe'
          - $ref: '#/components/schemas/TrainingRecipe'
          - type: 'null'
          title: Recipe
        dataset:
          anyOf:
          - type: string
          - type: 'null'
          title: Dataset
          description: The digest of what it was trained on.
        versions:
          additionalProperties:
            type: string
          type: object
          title: Versions
        job:
          type: string
          title: Job
        pinned:
          type: boolean
          title: Pinned
        collected_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Collected At
          description: When `packgate gc` removed its weights.
        variant:
          anyOf:
          - type: string
          - type: 'null'
          title: Variant
          description: Its name, if this is a variant of the pack `parent`.
        release:
          type: integer
          title: Release
      type: object
      required:
      - created_at
      - id
      - model
      - digest
      - files
      - dtype
      - decoding
      - parent
      - source
      - adapter
      - recipe
      - dataset
      - versions
      - job
      - pinned
      - collected_at
      - release
      title: Production
    PromoteRequest:
      properties:
        reason:
          anyOf:
          - type: string
            maxLength: 2000
          - type: 'null'
          title: Reason
      additionalProperties: false
      type: object
      title: PromoteRequest
    Question:
      properties:
        prompt:
          type: string
          maxLength: 100000
          minLength: 1
          pattern: ^[^\x00]*$
          title: Prompt
        suite:
          anyOf:
          - type: string
            maxLength: 96
            pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
          - type: 'null'
          title: Suite
          description: Ask as this suite does, with its system prompt and limits. Left out, the gate's first suite.
      additionalProperties: false
      type: object
      required:
      - prompt
      title: Question
    Readiness:
      properties:
        status:
          type: string
          const: ok
          title: Status
        store:
          type: string
          enum:
          - ok
          - down
          title: Store
        broker:
          type: string
          enum:
          - ok
          - down
          title: Broker
      type: object
      required:
      - status
      - store
      - broker
      title: Readiness
    Reading:
      properties:
        format:
          type: string
          enum:
          - JSON
          - CSV
          - spreadsheet
          - Parquet
          title: Format
        shapes:
          additionalProperties:
            type: integer
          type: object
          title: Shapes
          description: How many rows had each shape, such as `Alpaca` or `multiple choice`.
        unused_columns:
          items:
            type: string
          type: array
          title: Unused Columns
          description: They reach neither the model nor the grader.
        notes:
          items:
            type: string
          type: array
          title: Notes
          default: []
        first:
          anyOf:
          - $ref: '#/components/schemas/Preview'
          - type: 'null'
          description: A dataset of ready answers has no task to show.
      type: object
      required:
      - format
      - shapes
      - unused_columns
      title: Reading
      description: How a file was read.
    Recall:
      properties:
        tasks:
          type: integer
          title: Tasks
        production:
          anyOf:
          - type: number
          - type: 'null'
          title: Production
        candidate:
          type: number
          title: Candidate
      type: object
      required:
      - tasks
      - production
      - candidate
      title: Recall
    RecheckJob:
      properties:
        created_at:
          type: string
          format: date-time
          title: Created At
        id:
          type: string
          title: Id
        kind:
          type: string
          const: recheck
          title: Kind
        model:
          type: string
          title: Model
        status:
          type: string
          enum:
          - queued
          - running
          - succeeded
          - failed
          - cancelled
          title: Status
        stage:
          anyOf:
          - type: string
          - type: 'null'
          title: Stage
        attempt:
          type: integer
          title: Attempt
        worker:
          anyOf:
          - type: string
          - type: 'null'
          title: Worker
        pack:
          anyOf:
          - type: string
          - type: 'null'
          title: Pack
        dataset:
          anyOf:
          - type: string
          - type: 'null'
          title: Dataset
          description: The digest of what a rollouts job made.
        parent:
          anyOf:
          - type: string
          - type: 'null'
          title: Parent
        report:
          anyOf:
          - type: string
          - type: 'null'
          title: Report
        verdict:
          anyOf:
          - type: string
            enum:
            - SHIP
            - WEAK_PASS
            - FAIL
            - BASELINE
          - type: 'null'
          title: Verdict
        promoted:
          type: boolean
          title: Promoted
        note:
          anyOf:
          - type: string
          - type: 'null'
          title: Note
          description: Why the pack was not promoted, or what an audit did.
        error:
          anyOf:
          - type: string
          - type: 'null'
          title: Error
        request:
          properties:
            release:
              type: integer
              title: Release
            gate_version:
              type: integer
              title: Gate Version
          additionalProperties: false
          type: object
          required:
          - release
          - gate_version
          title: RecheckRequest
        actor:
          type: string
          title: Actor
        finished_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Finished At
      type: object
      required:
      - created_at
      - id
      - kind
      - model
      - status
      - stage
      - attempt
      - pack
      - dataset
      - parent
      - report
      - verdict
      - promoted
      - note
      - error
      - request
      - actor
      - finished_at
      title: RecheckJob
    Recipe:
      properties:
        rank:
          type: integer
          maximum: 512.0
          minimum: 1.0
          title: Rank
          default: 32
        alpha:
          type: number
          maximum: 4096.0
          exclusiveMinimum: 0.0
          title: Alpha
          default: 64
        layers:
          type: string
          enum:
          - upper
          - all
          - attention
          title: Layers
          default: upper
        learning_rate:
          anyOf:
          - type: number
            maximum: 0.1
            exclusiveMinimum: 0.0
          - type: 'null'
          title: Learning Rate
          description: Left out, it is set by the model's width.
        epochs:
          type: integer
          maximum: 1000.0
          minimum: 1.0
          title: Epochs
          default: 5
        min_steps:
          anyOf:
          - type: integer
            maximum: 100000.0
            minimum: 0.0
          - type: 'null'
          title: Min Steps
          description: A small set of rows gets more epochs, to reach this many steps.
        max_steps:
          anyOf:
          - type: integer
            maximum: 10000000.0
            minimum: 1.0
          - type: 'null'
          title: Max Steps
        batch_size:
          type: integer
          maximum: 1024.0
          minimum: 1.0
          title: Batch Size
          default: 4
        accumulation:
          type: integer
          maximum: 1024.0
          minimum: 1.0
          title: Accumulation
          description: A step has `batch_size` times this many rows, in as many passes as the memory needs.
          default: 1
        warmup_steps:
          anyOf:
          - type: integer
            maximum: 10000000.0
            minimum: 0.0
          - type: 'null'
          title: Warmup Steps
          description: Left out, a twentieth of the steps.
        max_grad_norm:
          type: number
          maximum: 1000.0
          exclusiveMinimum: 0.0
          title: Max Grad Norm
          default: 1
        checkpoint_steps:
          type: integer
          maximum: 10000000.0
          minimum: 1.0
          title: Checkpoint Steps
          default: 50
        time_limit_hours:
          anyOf:
          - type: number
            maximum: 10000.0
            exclusiveMinimum: 0.0
          - type: 'null'
          title: Time Limit Hours
          description: Training then stops, and what it has reached is gated.
        base_bits:
          anyOf:
          - type: integer
            const: 4
          - type: 'null'
          title: Base Bits
          description: Train on a base that is quantised to so many bits (QLoRA). The pack is still merged unquantised.
        seed:
          type: integer
          exclusiveMaximum: 4294967296.0
          minimum: 0.0
          title: Seed
          default: 0
        anchor_repeats:
          anyOf:
          - type: integer
            maximum: 1000.0
            minimum: 0.0
          - type: 'null'
          title: Anchor Repeats
          description: How often each anchor comes in an epoch, at least. 0 trains on failures alone.
        stratified:
          type: boolean
          title: Stratified
          description: Put anchors in every step, with the suites taking turns.
          default: true
        anchors_per_step:
          type: integer
          maximum: 1024.0
          minimum: 1.0
          title: Anchors Per Step
          default: 1
        anchor_weight:
          type: number
          maximum: 100.0
          minimum: 0.0
          title: Anchor Weight
          default: 1
        kl:
          type: number
          maximum: 100.0
          minimum: 0.0
          title: Kl
          description: Weight of a KL term against frozen production, on the anchors.
          default: 0
        spare_kl:
          type: number
          maximum: 100.0
          minimum: 0.0
          title: Spare Kl
          description: The same on production's answers to spare prompts.
          default: 3
        spare_per_step:
          type: integer
          maximum: 1024.0
          minimum: 1.0
          title: Spare Per Step
          default: 3
        own_prompts:
          type: integer
          maximum: 10000.0
          minimum: 0.0
          title: Own Prompts
          description: With no `spare` dataset, the model tries to write up to this many spare prompts.
          default: 768
        general_kl:
          type: number
          maximum: 100.0
          minimum: 0.0
          title: General Kl
          description: The weight of a KL term on general prompts, which the imported model writes. 0 turns it off.
          default: 1
        general_per_step:
          type: integer
          maximum: 1024.0
          minimum: 1.0
          title: General Per Step
          default: 2
        samples:
          type: integer
          maximum: 64.0
          minimum: 0.0
          title: Samples
          description: How many answers to a code or SQL failure are sampled. One that passes replaces the reference.
          default: 4
        set_aside:
          type: number
          exclusiveMaximum: 1.0
          minimum: 0.0
          title: Set Aside
          description: This share of the failures, the hardest, is learnt only if the rest show that it would cost
            little.
          default: 0
        even_rows:
          type: boolean
          title: Even Rows
          description: Weigh each failure alike, and not by the length of its reference.
          default: true
        lead:
          type: number
          maximum: 50.0
          minimum: 0.0
          title: Lead
          description: The margin, in logits, by which each wanted token should lead. 0 is cross-entropy.
          default: 3
        steering:
          type: integer
          maximum: 1024.0
          minimum: 0.0
          title: Steering
          description: How many directions, shared by all inputs, the adapter is steered away from.
          default: 128
        repair_steps:
          type: integer
          maximum: 100000.0
          minimum: 0.0
          title: Repair Steps
          description: The budget for training further on anchors that were lost or are barely held.
          default: 60
      additionalProperties: false
      type: object
      title: Recipe
      description: A surgery's. A field that is left out may be chosen from the data, in place of its default.
    Ref:
      properties:
        name:
          type: string
          title: Name
        ref:
          type: string
          title: Ref
        targetCommit:
          type: string
          title: Targetcommit
      type: object
      required:
      - name
      - ref
      - targetCommit
      title: Ref
    Refs:
      properties:
        branches:
          items:
            $ref: '#/components/schemas/Ref'
          type: array
          title: Branches
        tags:
          items:
            $ref: '#/components/schemas/Ref'
          type: array
          title: Tags
        converts:
          items:
            $ref: '#/components/schemas/Ref'
          type: array
          title: Converts
          default: []
        pullRequests:
          items:
            $ref: '#/components/schemas/Ref'
          type: array
          title: Pullrequests
          default: []
      type: object
      required:
      - branches
      - tags
      title: Refs
    Regressions:
      properties:
        when:
          type: string
          enum:
          - before
          - after
          title: When
          description: '`after` makes it an audit, which runs after promotion and can roll it back.'
          default: before
        suite:
          type: string
          maxLength: 96
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
          title: Suite
        type:
          type: string
          const: regressions
          title: Type
        max_rate:
          type: number
          exclusiveMaximum: 1.0
          minimum: 0.0
          title: Max Rate
          description: It fails a pack that has surely lost a larger share of production's wins, in all or in one
            tag.
          default: 0.2
      additionalProperties: false
      type: object
      required:
      - suite
      - type
      title: Regressions
    RegressionsFinding:
      properties:
        when:
          type: string
          enum:
          - before
          - after
          title: When
        verdict:
          type: string
          enum:
          - SHIP
          - WEAK_PASS
          - FAIL
          - BASELINE
          - UNMEASURED
          title: Verdict
        results:
          items:
            $ref: '#/components/schemas/TaskResult'
          type: array
          title: Results
        suite:
          type: string
          title: Suite
        wins:
          type: integer
          title: Wins
        lost:
          items:
            type: string
          type: array
          title: Lost
        low:
          type: number
          title: Low
        type:
          type: string
          const: regressions
          title: Type
        max_rate:
          type: number
          title: Max Rate
        tags:
          additionalProperties:
            $ref: '#/components/schemas/Losses'
          type: object
          title: Tags
          description: Each tag in which production has a win. Their bounds are corrected for their number.
      type: object
      required:
      - when
      - verdict
      - results
      - suite
      - wins
      - lost
      - low
      - type
      - max_rate
      - tags
      title: RegressionsFinding
    Rejected:
      properties:
        model:
          type: string
          title: Model
        release:
          type: integer
          title: Release
        pack:
          type: string
          title: Pack
        digest:
          type: string
          title: Digest
        verdict:
          type: string
          title: Verdict
        job:
          type: string
          title: Job
      type: object
      required:
      - model
      - release
      - pack
      - digest
      - verdict
      - job
      title: Rejected
    RejectionEvent:
      properties:
        type:
          type: string
          const: pack.rejected
          title: Type
        data:
          $ref: '#/components/schemas/Rejected'
      type: object
      required:
      - type
      - data
      title: RejectionEvent
      description: A job's pack did not pass the gate.
    Release:
      properties:
        created_at:
          type: string
          format: date-time
          title: Created At
        model:
          type: string
          title: Model
        number:
          type: integer
          title: Number
        pack:
          type: string
          title: Pack
        previous:
          anyOf:
          - type: string
          - type: 'null'
          title: Previous
        report:
          type: string
          title: Report
        kind:
          type: string
          enum:
          - promote
          - rollback
          title: Kind
        actor:
          type: string
          title: Actor
        reason:
          anyOf:
          - type: string
          - type: 'null'
          title: Reason
      type: object
      required:
      - created_at
      - model
      - number
      - pack
      - previous
      - report
      - kind
      - actor
      - reason
      title: Release
    ReleaseEvent:
      properties:
        type:
          type: string
          enum:
          - pack.promoted
          - pack.rolled_back
          title: Type
        data:
          $ref: '#/components/schemas/Moved'
      type: object
      required:
      - type
      - data
      title: ReleaseEvent
      description: The alias moved. `pack` is production now.
    RepoFile:
      properties:
        type:
          type: string
          const: file
          title: Type
          default: file
        path:
          type: string
          title: Path
        size:
          type: integer
          title: Size
        oid:
          type: string
          title: Oid
        lfs:
          $ref: '#/components/schemas/LargeFile'
      type: object
      required:
      - path
      - size
      - oid
      - lfs
      title: RepoFile
    RepoFolder:
      properties:
        type:
          type: string
          const: directory
          title: Type
          default: directory
        path:
          type: string
          title: Path
        oid:
          type: string
          title: Oid
      type: object
      required:
      - path
      - oid
      title: RepoFolder
    Report:
      properties:
        created_at:
          type: string
          format: date-time
          title: Created At
        id:
          type: string
          title: Id
        kind:
          type: string
          enum:
          - gate
          - audit
          - recheck
          title: Kind
        model:
          type: string
          title: Model
        pack:
          type: string
          title: Pack
        gate_version:
          type: integer
          title: Gate Version
        release:
          type: integer
          title: Release
        verdict:
          type: string
          enum:
          - SHIP
          - WEAK_PASS
          - FAIL
          - BASELINE
          title: Verdict
        passed:
          type: boolean
          title: Passed
        holdout:
          $ref: '#/components/schemas/Holdout'
        partial:
          type: boolean
          title: Partial
          description: The gate stopped at lost anchors. The report has that check alone, no holdout, and never
            passes.
          default: false
        digest:
          type: string
          title: Digest
        production:
          anyOf:
          - type: string
          - type: 'null'
          title: Production
        checks:
          items:
            oneOf:
            - $ref: '#/components/schemas/AnchorsFinding'
            - $ref: '#/components/schemas/CompareFinding'
            - $ref: '#/components/schemas/FloorFinding'
            - $ref: '#/components/schemas/RegressionsFinding'
            - $ref: '#/components/schemas/DriftFinding'
            discriminator:
              propertyName: type
              mapping:
                anchors: '#/components/schemas/AnchorsFinding'
                compare: '#/components/schemas/CompareFinding'
                drift: '#/components/schemas/DriftFinding'
                floor: '#/components/schemas/FloorFinding'
                regressions: '#/components/schemas/RegressionsFinding'
          type: array
          title: Checks
        waived:
          items:
            $ref: '#/components/schemas/Waived'
          type: array
          title: Waived
          default: []
        variant:
          anyOf:
          - $ref: '#/components/schemas/AsVariant'
          - type: 'null'
        labels:
          items:
            $ref: '#/components/schemas/Labels'
          type: array
          title: Labels
          default: []
        drift:
          $ref: '#/components/schemas/Distances'
          default: {}
        misses:
          items:
            $ref: '#/components/schemas/Miss'
          type: array
          title: Misses
          description: Where the pack passes no task at all, two of its outputs.
          default: []
        runtime:
          $ref: '#/components/schemas/Runtime'
        loops:
          additionalProperties:
            $ref: '#/components/schemas/packgate__schemas__roles__Loop'
          type: object
          title: Loops
          description: Each loop as it ran, with its other roles pinned.
        notes:
          items:
            type: string
          type: array
          title: Notes
        next:
          anyOf:
          - $ref: '#/components/schemas/NextRequest'
          - type: 'null'
          description: After WEAK_PASS or FAIL, a request to try.
      type: object
      required:
      - created_at
      - id
      - kind
      - model
      - pack
      - gate_version
      - release
      - verdict
      - passed
      - holdout
      - digest
      - production
      - checks
      - runtime
      - loops
      - notes
      - next
      title: Report
      description: What a worker measured on one pack, under one gate version, against one release.
    ReportSummary:
      properties:
        created_at:
          type: string
          format: date-time
          title: Created At
        id:
          type: string
          title: Id
        kind:
          type: string
          enum:
          - gate
          - audit
          - recheck
          title: Kind
        model:
          type: string
          title: Model
        pack:
          type: string
          title: Pack
        gate_version:
          type: integer
          title: Gate Version
        release:
          type: integer
          title: Release
        verdict:
          type: string
          enum:
          - SHIP
          - WEAK_PASS
          - FAIL
          - BASELINE
          title: Verdict
        passed:
          type: boolean
          title: Passed
      type: object
      required:
      - created_at
      - id
      - kind
      - model
      - pack
      - gate_version
      - release
      - verdict
      - passed
      title: ReportSummary
    Role:
      properties:
        pack:
          anyOf:
          - type: string
            maxLength: 200
          - type: 'null'
          title: Pack
        model:
          anyOf:
          - type: string
            maxLength: 96
            pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
          - type: 'null'
          title: Model
          description: That model's production, as it is when a job starts.
        endpoint:
          anyOf:
          - type: string
            maxLength: 96
            pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
          - type: 'null'
          title: Endpoint
        answers:
          anyOf:
          - type: string
            maxLength: 96
            pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
          - type: 'null'
          title: Answers
          description: 'For the planner: a dataset of `id` and `output`.'
        template:
          anyOf:
          - type: string
            maxLength: 20000
            minLength: 1
          - type: 'null'
          title: Template
      additionalProperties: false
      type: object
      title: Role
    RollbackRequest:
      properties:
        reason:
          anyOf:
          - type: string
            maxLength: 2000
          - type: 'null'
          title: Reason
        model:
          type: string
          maxLength: 96
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
          title: Model
          default: default
        from:
          type: string
          maxLength: 200
          title: From
          description: The pack that is production now, so that a double click cannot go back twice.
        to:
          anyOf:
          - type: string
            maxLength: 200
          - type: 'null'
          title: To
      additionalProperties: false
      type: object
      required:
      - from
      title: RollbackRequest
    RolloutRequest:
      properties:
        model:
          type: string
          maxLength: 96
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
          title: Model
          description: The critic that is sampled.
          default: default
        base:
          anyOf:
          - type: string
            maxLength: 200
          - type: 'null'
          title: Base
          description: Its pack, if not production.
        loop:
          type: string
          maxLength: 96
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
          title: Loop
        suite:
          type: string
          maxLength: 96
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
          title: Suite
        name:
          anyOf:
          - type: string
            maxLength: 96
            pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
          - type: 'null'
          title: Name
          description: Of the dataset. Left out, it is the job's id.
        samples:
          type: integer
          maximum: 256.0
          minimum: 2.0
          title: Samples
          default: 8
        temperature:
          type: number
          maximum: 2.0
          exclusiveMinimum: 0.0
          title: Temperature
          default: 1
        labels:
          type: string
          enum:
          - two_stage
          - verdict
          - fix
          - mixed
          title: Labels
          default: two_stage
        verdict_weight:
          type: number
          maximum: 1.0
          minimum: 0.0
          title: Verdict Weight
          description: For `mixed`. The fix has the rest.
          default: 0.6
        test_share:
          type: number
          exclusiveMaximum: 1.0
          minimum: 0.0
          title: Test Share
          default: 0.1
        chunk_size:
          type: integer
          maximum: 10000.0
          minimum: 8.0
          title: Chunk Size
          default: 32
      additionalProperties: false
      type: object
      required:
      - loop
      - suite
      title: RolloutRequest
    RolloutStats:
      properties:
        pairs:
          $ref: '#/components/schemas/Pairs'
        says_correct:
          $ref: '#/components/schemas/Sides'
        gap:
          type: number
          title: Gap
        tasks:
          type: integer
          title: Tasks
        rollouts:
          $ref: '#/components/schemas/PinnedRollouts'
      type: object
      required:
      - pairs
      - says_correct
      - gap
      - tasks
      - rollouts
      title: RolloutStats
      description: Of the preferences that a rollouts job made.
    RolloutsJob:
      properties:
        created_at:
          type: string
          format: date-time
          title: Created At
        id:
          type: string
          title: Id
        kind:
          type: string
          const: rollouts
          title: Kind
        model:
          type: string
          title: Model
        status:
          type: string
          enum:
          - queued
          - running
          - succeeded
          - failed
          - cancelled
          title: Status
        stage:
          anyOf:
          - type: string
          - type: 'null'
          title: Stage
        attempt:
          type: integer
          title: Attempt
        worker:
          anyOf:
          - type: string
          - type: 'null'
          title: Worker
        pack:
          anyOf:
          - type: string
          - type: 'null'
          title: Pack
        dataset:
          anyOf:
          - type: string
          - type: 'null'
          title: Dataset
          description: The digest of what a rollouts job made.
        parent:
          anyOf:
          - type: string
          - type: 'null'
          title: Parent
        report:
          anyOf:
          - type: string
          - type: 'null'
          title: Report
        verdict:
          anyOf:
          - type: string
            enum:
            - SHIP
            - WEAK_PASS
            - FAIL
            - BASELINE
          - type: 'null'
          title: Verdict
        promoted:
          type: boolean
          title: Promoted
        note:
          anyOf:
          - type: string
          - type: 'null'
          title: Note
          description: Why the pack was not promoted, or what an audit did.
        error:
          anyOf:
          - type: string
          - type: 'null'
          title: Error
        request:
          $ref: '#/components/schemas/PinnedRollouts'
          title: Request
        actor:
          type: string
          title: Actor
        finished_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Finished At
      type: object
      required:
      - created_at
      - id
      - kind
      - model
      - status
      - stage
      - attempt
      - pack
      - dataset
      - parent
      - report
      - verdict
      - promoted
      - note
      - error
      - request
      - actor
      - finished_at
      title: RolloutsJob
    RotateRequest:
      properties:
        overlap_hours:
          type: number
          maximum: 720.0
          minimum: 0.0
          title: Overlap Hours
          description: For this long, deliveries carry the old secret's signature too.
          default: 24
      additionalProperties: false
      type: object
      title: RotateRequest
    Runtime:
      properties:
        device:
          type: string
          title: Device
        dtype:
          type: string
          title: Dtype
          description: The pack's own, or float32 on a device that lacks it.
        stored_dtype:
          type: string
          title: Stored Dtype
        torch:
          type: string
          title: Torch
        transformers:
          type: string
          title: Transformers
        tokenizers:
          type: string
          title: Tokenizers
        peft:
          type: string
          title: Peft
        path:
          type: string
          title: Path
          description: 'How the engine batched the candidate''s tasks: packed, padded, same length or one row.'
        path_reason:
          type: string
          title: Path Reason
          description: Why they were not packed.
        runner:
          type: string
          title: Runner
          description: The runner that answered for the candidate, in place of packgate's own engine.
        engine:
          type: string
          title: Engine
          description: The runner's engine, such as llama-server.
        engine_version:
          type: string
          title: Engine Version
      type: object
      required:
      - stored_dtype
      title: Runtime
      description: What computed the answers. The fields about packgate's own engine may be absent with a `runner`.
    Said:
      properties:
        pack:
          type: string
          title: Pack
        output:
          type: string
          title: Output
        reasoning:
          type: string
          title: Reasoning
      type: object
      required:
      - pack
      - output
      - reasoning
      title: Said
    Sibling:
      properties:
        rfilename:
          type: string
          title: Rfilename
        size:
          type: integer
          title: Size
      type: object
      required:
      - rfilename
      - size
      title: Sibling
    Sides:
      properties:
        chosen:
          type: number
          title: Chosen
        rejected:
          type: number
          title: Rejected
      type: object
      required:
      - chosen
      - rejected
      title: Sides
    SignInLink:
      properties:
        created_at:
          type: string
          format: date-time
          title: Created At
        path:
          anyOf:
          - type: string
          - type: 'null'
          title: Path
          description: Shown once. It works once, within 15 minutes.
      type: object
      required:
      - created_at
      title: SignInLink
    StoredTask:
      properties:
        id:
          type: string
          title: Id
        messages:
          items:
            $ref: '#/components/schemas/packgate__schemas__responses__data__Message'
          type: array
          title: Messages
        tools:
          items:
            type: string
          type: array
          title: Tools
          description: Their names.
        references:
          items:
            type: string
          type: array
          title: References
        tool_calls:
          items:
            $ref: '#/components/schemas/Call'
          type: array
          title: Tool Calls
        conditions:
          items:
            type: string
          type: array
          title: Conditions
          description: Each as promptfoo writes it, such as `icontains:thanks`.
        split:
          anyOf:
          - type: string
            enum:
            - train
            - holdout
          - type: 'null'
          title: Split
        tags:
          items:
            type: string
          type: array
          title: Tags
          default: []
        group:
          anyOf:
          - type: string
          - type: 'null'
          title: Group
        chosen:
          items:
            type: string
          type: array
          title: Chosen
          default: []
        rejected:
          items:
            type: string
          type: array
          title: Rejected
          default: []
        suite:
          anyOf:
          - type: string
          - type: 'null'
          title: Suite
          description: In a curriculum, the suite or dataset that the row is from.
        kind:
          anyOf:
          - type: string
          - type: 'null'
          title: Kind
          description: 'In a curriculum: `anchor`, `failure` or `spare`.'
      type: object
      required:
      - id
      - messages
      - tools
      - references
      - tool_calls
      - conditions
      title: StoredTask
      description: A suite's task, or a dataset's row. A planner's ready answer has only an id and a reference.
    Suite:
      properties:
        created_at:
          type: string
          format: date-time
          title: Created At
        name:
          type: string
          title: Name
        version:
          type: integer
          title: Version
        grader:
          type: string
          title: Grader
        digest:
          type: string
          title: Digest
        tasks:
          type: integer
          title: Tasks
        holdout:
          type: integer
          title: Holdout
        databases:
          additionalProperties:
            type: string
          type: object
          title: Databases
        options:
          $ref: '#/components/schemas/SuiteOptions'
          description: What it remembers, and its later uploads inherit.
      type: object
      required:
      - created_at
      - name
      - version
      - grader
      - digest
      - tasks
      - holdout
      - databases
      - options
      title: Suite
    SuiteForm:
      properties:
        name:
          type: string
          maxLength: 96
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
          title: Name
        file:
          type: string
          format: binary
          contentMediaType: application/octet-stream
          title: File
        columns:
          items:
            type: string
            maxLength: 300
            pattern: ^[^=]+=.*$
          type: array
          maxItems: 50
          title: Columns
          description: 'Such as `prompt=question`: the field, and the file''s column that holds it.'
          default: []
        template:
          anyOf:
          - type: string
            maxLength: 100000
          - type: 'null'
          title: Template
          description: The prompt, with `{{column}}` where a column's value goes.
        system:
          anyOf:
          - type: string
            maxLength: 100000
          - type: 'null'
          title: System
          description: The system prompt of the rows that have none.
        dry_run:
          type: boolean
          title: Dry Run
          description: Say how the file would be read, and store nothing.
          default: false
        grader:
          anyOf:
          - type: string
          - type: 'null'
          title: Grader
          description: A suite that exists keeps its own. A new one gets `text`, or what its rows' fields call for.
        holdout:
          anyOf:
          - type: number
            maximum: 1.0
            minimum: 0.0
          - type: 'null'
          title: Holdout
          description: 'The share of the tasks that name no split: 0.3, or 0 with `append`.'
        databases:
          items:
            type: string
            format: binary
            contentMediaType: application/octet-stream
          type: array
          title: Databases
          default: []
        script:
          anyOf:
          - type: string
            format: binary
            contentMediaType: application/octet-stream
          - type: 'null'
          title: Script
        append:
          type: boolean
          title: Append
          description: Keep the earlier tasks too. A row with a task's prompt replaces that task.
          default: false
        replace:
          type: boolean
          title: Replace
          description: 'With `append`: so does a row with a task''s id.'
          default: false
        tag:
          anyOf:
          - type: string
            maxLength: 100
            pattern: ^\S(.*\S)?$
          - type: 'null'
          title: Tag
          description: Added to every task in the file.
        judge:
          anyOf:
          - type: string
            maxLength: 96
            pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
          - type: 'null'
          title: Judge
          description: For the rows that name none. So is `rubric`.
        rubric:
          anyOf:
          - type: string
          - type: 'null'
          title: Rubric
        max_new_tokens:
          anyOf:
          - type: integer
            maximum: 32768.0
            minimum: 1.0
          - type: 'null'
          title: Max New Tokens
          description: For this suite's tasks, in place of the pack's own. So is `stop`.
        stop:
          items:
            type: string
            maxLength: 100
            minLength: 1
          type: array
          maxItems: 16
          title: Stop
          default: []
        forget:
          items:
            type: string
            enum:
            - columns
            - template
            - system
            - judge
            - rubric
            - max_new_tokens
            - stop
          type: array
          title: Forget
          description: Options that the suite remembers, and that this version is not to inherit.
          default: []
      additionalProperties: false
      type: object
      required:
      - name
      - file
      title: SuiteForm
    SuiteOptions:
      properties:
        columns:
          additionalProperties:
            type: string
          type: object
          title: Columns
          description: For a field, the column that holds it, or "" to leave a column of the field's name unused.
          default: {}
        template:
          anyOf:
          - type: string
          - type: 'null'
          title: Template
          description: The prompt, with `{{column}}` where a column's value goes.
        system:
          anyOf:
          - type: string
          - type: 'null'
          title: System
          description: For the rows that lack their own. So are `judge` and `rubric`.
        judge:
          anyOf:
          - type: string
            maxLength: 96
            pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
          - type: 'null'
          title: Judge
        rubric:
          anyOf:
          - type: string
          - type: 'null'
          title: Rubric
        max_new_tokens:
          anyOf:
          - type: integer
            maximum: 32768.0
            minimum: 1.0
          - type: 'null'
          title: Max New Tokens
          description: For this suite's tasks, in place of the pack's own. So is `stop`.
        stop:
          anyOf:
          - items:
              type: string
              maxLength: 100
              minLength: 1
            type: array
            maxItems: 16
          - type: 'null'
          title: Stop
      additionalProperties: false
      type: object
      title: SuiteOptions
    SurgeryJob:
      properties:
        created_at:
          type: string
          format: date-time
          title: Created At
        id:
          type: string
          title: Id
        kind:
          type: string
          const: surgery
          title: Kind
        model:
          type: string
          title: Model
        status:
          type: string
          enum:
          - queued
          - running
          - succeeded
          - failed
          - cancelled
          title: Status
        stage:
          anyOf:
          - type: string
          - type: 'null'
          title: Stage
        attempt:
          type: integer
          title: Attempt
        worker:
          anyOf:
          - type: string
          - type: 'null'
          title: Worker
        pack:
          anyOf:
          - type: string
          - type: 'null'
          title: Pack
        dataset:
          anyOf:
          - type: string
          - type: 'null'
          title: Dataset
          description: The digest of what a rollouts job made.
        parent:
          anyOf:
          - type: string
          - type: 'null'
          title: Parent
        report:
          anyOf:
          - type: string
          - type: 'null'
          title: Report
        verdict:
          anyOf:
          - type: string
            enum:
            - SHIP
            - WEAK_PASS
            - FAIL
            - BASELINE
          - type: 'null'
          title: Verdict
        promoted:
          type: boolean
          title: Promoted
        note:
          anyOf:
          - type: string
          - type: 'null'
          title: Note
          description: Why the pack was not promoted, or what an audit did.
        error:
          anyOf:
          - type: string
          - type: 'null'
          title: Error
        request:
          properties:
            model:
              type: string
              maxLength: 96
              pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
              title: Model
              default: default
            base:
              anyOf:
              - type: string
                maxLength: 200
              - type: 'null'
              title: Base
              description: The id of a stored pack.
            promote:
              type: boolean
              title: Promote
              default: true
            suites:
              anyOf:
              - items:
                  type: string
                  maxLength: 96
                  pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
                type: array
                maxItems: 200
                minItems: 1
              - type: 'null'
              title: Suites
            recipe:
              $ref: '#/components/schemas/Recipe'
              default:
                rank: 32
                alpha: 64.0
                layers: upper
                epochs: 5
                batch_size: 4
                accumulation: 1
                max_grad_norm: 1.0
                checkpoint_steps: 50
                seed: 0
                stratified: true
                anchors_per_step: 1
                anchor_weight: 1.0
                kl: 0.0
                spare_kl: 3.0
                spare_per_step: 3
                own_prompts: 768
                general_kl: 1.0
                general_per_step: 2
                samples: 4
                set_aside: 0.0
                even_rows: true
                lead: 3.0
                steering: 128
                repair_steps: 60
            spare:
              anyOf:
              - type: string
                maxLength: 96
                pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
              - type: 'null'
              title: Spare
              description: A dataset of prompts, by name or digest, on which the pack should answer as before.
          additionalProperties: false
          type: object
          title: SurgeryRequest
        actor:
          type: string
          title: Actor
        finished_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Finished At
      type: object
      required:
      - created_at
      - id
      - kind
      - model
      - status
      - stage
      - attempt
      - pack
      - dataset
      - parent
      - report
      - verdict
      - promoted
      - note
      - error
      - request
      - actor
      - finished_at
      title: SurgeryJob
    SurgeryRequest:
      properties:
        model:
          type: string
          maxLength: 96
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
          title: Model
          default: default
        base:
          anyOf:
          - type: string
            maxLength: 200
          - type: 'null'
          title: Base
          description: The id of a stored pack.
        promote:
          type: boolean
          title: Promote
          default: true
        suites:
          anyOf:
          - items:
              type: string
              maxLength: 96
              pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
            type: array
            maxItems: 200
            minItems: 1
          - type: 'null'
          title: Suites
        recipe:
          $ref: '#/components/schemas/Recipe'
          default:
            rank: 32
            alpha: 64.0
            layers: upper
            epochs: 5
            batch_size: 4
            accumulation: 1
            max_grad_norm: 1.0
            checkpoint_steps: 50
            seed: 0
            stratified: true
            anchors_per_step: 1
            anchor_weight: 1.0
            kl: 0.0
            spare_kl: 3.0
            spare_per_step: 3
            own_prompts: 768
            general_kl: 1.0
            general_per_step: 2
            samples: 4
            set_aside: 0.0
            even_rows: true
            lead: 3.0
            steering: 128
            repair_steps: 60
        spare:
          anyOf:
          - type: string
            maxLength: 96
            pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
          - type: 'null'
          title: Spare
          description: A dataset of prompts, by name or digest, on which the pack should answer as before.
      additionalProperties: false
      type: object
      title: SurgeryRequest
    Tally:
      properties:
        won:
          type: integer
          title: Won
          description: The candidate passes them, and production does not.
        lost:
          type: integer
          title: Lost
        tasks:
          type: integer
          title: Tasks
        passed:
          type: integer
          title: Passed
          description: By the candidate.
      type: object
      required:
      - won
      - lost
      - tasks
      - passed
      title: Tally
    TaskRemoval:
      properties:
        version:
          anyOf:
          - type: integer
            exclusiveMaximum: 2147483648.0
            minimum: 1.0
          - type: 'null'
          title: Version
          description: The version in which the ids were read. If the suite has a newer one, the request is refused.
        dry_run:
          type: boolean
          title: Dry Run
          default: false
        ids:
          items:
            type: string
          type: array
          maxItems: 1000
          minItems: 1
          title: Ids
      additionalProperties: false
      type: object
      required:
      - ids
      title: TaskRemoval
    TaskResult:
      properties:
        id:
          type: string
          title: Id
        production:
          anyOf:
          - $ref: '#/components/schemas/Answer'
          - type: 'null'
        candidate:
          $ref: '#/components/schemas/Answer'
      type: object
      required:
      - id
      - production
      - candidate
      title: TaskResult
    Token:
      properties:
        created_at:
          type: string
          format: date-time
          title: Created At
        id:
          type: string
          title: Id
        name:
          type: string
          title: Name
        scopes:
          items:
            type: string
          type: array
          title: Scopes
        revoked_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Revoked At
      type: object
      required:
      - created_at
      - id
      - name
      - scopes
      - revoked_at
      title: Token
    TokenRequest:
      properties:
        name:
          type: string
          maxLength: 100
          minLength: 1
          title: Name
          description: Jobs and releases show it as their actor.
        scopes:
          items:
            type: string
            enum:
            - serve
            - read
            - submit
            - curate
            - release
            - admin
          type: array
          minItems: 1
          title: Scopes
      additionalProperties: false
      type: object
      required:
      - name
      - scopes
      title: TokenRequest
    TrainingJob:
      properties:
        created_at:
          type: string
          format: date-time
          title: Created At
        id:
          type: string
          title: Id
        kind:
          type: string
          const: training
          title: Kind
        model:
          type: string
          title: Model
        status:
          type: string
          enum:
          - queued
          - running
          - succeeded
          - failed
          - cancelled
          title: Status
        stage:
          anyOf:
          - type: string
          - type: 'null'
          title: Stage
        attempt:
          type: integer
          title: Attempt
        worker:
          anyOf:
          - type: string
          - type: 'null'
          title: Worker
        pack:
          anyOf:
          - type: string
          - type: 'null'
          title: Pack
        dataset:
          anyOf:
          - type: string
          - type: 'null'
          title: Dataset
          description: The digest of what a rollouts job made.
        parent:
          anyOf:
          - type: string
          - type: 'null'
          title: Parent
        report:
          anyOf:
          - type: string
          - type: 'null'
          title: Report
        verdict:
          anyOf:
          - type: string
            enum:
            - SHIP
            - WEAK_PASS
            - FAIL
            - BASELINE
          - type: 'null'
          title: Verdict
        promoted:
          type: boolean
          title: Promoted
        note:
          anyOf:
          - type: string
          - type: 'null'
          title: Note
          description: Why the pack was not promoted, or what an audit did.
        error:
          anyOf:
          - type: string
          - type: 'null'
          title: Error
        request:
          properties:
            model:
              type: string
              maxLength: 96
              pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
              title: Model
              default: default
            base:
              anyOf:
              - type: string
                maxLength: 200
              - type: 'null'
              title: Base
              description: The id of a stored pack.
            promote:
              type: boolean
              title: Promote
              default: true
            dataset:
              type: string
              maxLength: 96
              pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
              title: Dataset
              description: A name or a digest.
            method:
              type: string
              enum:
              - sft
              - orpo
              title: Method
            recipe:
              $ref: '#/components/schemas/TrainingRecipe'
              default:
                rank: 16
                alpha: 32.0
                layers: all
                epochs: 3
                batch_size: 4
                accumulation: 1
                max_grad_norm: 1.0
                checkpoint_steps: 50
                seed: 0
                beta: 0.1
            min_gap:
              anyOf:
              - type: number
                maximum: 1.0
                minimum: -1.0
              - type: 'null'
              title: Min Gap
              description: Refuse a preference dataset whose `gap` is below this.
          additionalProperties: false
          type: object
          required:
          - dataset
          - method
          title: TrainingRequest
        actor:
          type: string
          title: Actor
        finished_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Finished At
      type: object
      required:
      - created_at
      - id
      - kind
      - model
      - status
      - stage
      - attempt
      - pack
      - dataset
      - parent
      - report
      - verdict
      - promoted
      - note
      - error
      - request
      - actor
      - finished_at
      title: TrainingJob
    TrainingRecipe:
      properties:
        rank:
          type: integer
          maximum: 512.0
          minimum: 1.0
          title: Rank
          default: 16
        alpha:
          type: number
          maximum: 4096.0
          exclusiveMinimum: 0.0
          title: Alpha
          default: 32
        layers:
          type: string
          enum:
          - upper
          - all
          - attention
          title: Layers
          description: The linear layers of the upper half of the blocks, of all blocks, or of their attention.
          default: all
        learning_rate:
          anyOf:
          - type: number
            maximum: 0.1
            exclusiveMinimum: 0.0
          - type: 'null'
          title: Learning Rate
          description: Left out, it is set by the model's width.
        epochs:
          type: integer
          maximum: 1000.0
          minimum: 1.0
          title: Epochs
          default: 3
        min_steps:
          anyOf:
          - type: integer
            maximum: 100000.0
            minimum: 0.0
          - type: 'null'
          title: Min Steps
          description: A small set of rows gets more epochs, to reach this many steps.
        max_steps:
          anyOf:
          - type: integer
            maximum: 10000000.0
            minimum: 1.0
          - type: 'null'
          title: Max Steps
        batch_size:
          type: integer
          maximum: 1024.0
          minimum: 1.0
          title: Batch Size
          default: 4
        accumulation:
          type: integer
          maximum: 1024.0
          minimum: 1.0
          title: Accumulation
          description: A step has `batch_size` times this many rows, in as many passes as the memory needs.
          default: 1
        warmup_steps:
          anyOf:
          - type: integer
            maximum: 10000000.0
            minimum: 0.0
          - type: 'null'
          title: Warmup Steps
          description: Left out, a twentieth of the steps.
        max_grad_norm:
          type: number
          maximum: 1000.0
          exclusiveMinimum: 0.0
          title: Max Grad Norm
          default: 1
        checkpoint_steps:
          type: integer
          maximum: 10000000.0
          minimum: 1.0
          title: Checkpoint Steps
          default: 50
        time_limit_hours:
          anyOf:
          - type: number
            maximum: 10000.0
            exclusiveMinimum: 0.0
          - type: 'null'
          title: Time Limit Hours
          description: Training then stops, and what it has reached is gated.
        base_bits:
          anyOf:
          - type: integer
            const: 4
          - type: 'null'
          title: Base Bits
          description: Train on a base that is quantised to so many bits (QLoRA). The pack is still merged unquantised.
        seed:
          type: integer
          exclusiveMaximum: 4294967296.0
          minimum: 0.0
          title: Seed
          default: 0
        beta:
          type: number
          maximum: 100.0
          minimum: 0.0
          title: Beta
          description: The weight of ORPO's odds-ratio term.
          default: 0.1
      additionalProperties: false
      type: object
      title: TrainingRecipe
    TrainingRecord:
      properties:
        steps:
          type: integer
          title: Steps
        planned_steps:
          type: integer
          title: Planned Steps
        losses:
          items:
            type: number
          type: array
          title: Losses
        seconds:
          type: number
          title: Seconds
        not_finite_at:
          items:
            type: integer
          type: array
          title: Not Finite At
        rows:
          type: integer
          title: Rows
        like_holdout:
          type: integer
          title: Like Holdout
        test_pair_accuracy:
          type: number
          title: Test Pair Accuracy
        reasoning_left_out:
          type: integer
          title: Reasoning Left Out
        repair_steps:
          type: integer
          title: Repair Steps
        chosen:
          items:
            type: string
          type: array
          title: Chosen
        unfixed:
          items:
            $ref: '#/components/schemas/Unfixed'
          type: array
          title: Unfixed
        path:
          additionalProperties:
            type: string
          type: object
          title: Path
      type: object
      required:
      - steps
      - planned_steps
      - losses
      - seconds
      - not_finite_at
      title: TrainingRecord
    TrainingRequest:
      properties:
        model:
          type: string
          maxLength: 96
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
          title: Model
          default: default
        base:
          anyOf:
          - type: string
            maxLength: 200
          - type: 'null'
          title: Base
          description: The id of a stored pack.
        promote:
          type: boolean
          title: Promote
          default: true
        dataset:
          type: string
          maxLength: 96
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
          title: Dataset
          description: A name or a digest.
        method:
          type: string
          enum:
          - sft
          - orpo
          title: Method
        recipe:
          $ref: '#/components/schemas/TrainingRecipe'
          default:
            rank: 16
            alpha: 32.0
            layers: all
            epochs: 3
            batch_size: 4
            accumulation: 1
            max_grad_norm: 1.0
            checkpoint_steps: 50
            seed: 0
            beta: 0.1
        min_gap:
          anyOf:
          - type: number
            maximum: 1.0
            minimum: -1.0
          - type: 'null'
          title: Min Gap
          description: Refuse a preference dataset whose `gap` is below this.
      additionalProperties: false
      type: object
      required:
      - dataset
      - method
      title: TrainingRequest
    Tried:
      properties:
        prompt:
          type: string
          title: Prompt
        suite:
          type: string
          title: Suite
        messages:
          items:
            $ref: '#/components/schemas/packgate__schemas__responses__jobs__Message'
          type: array
          title: Messages
        candidate:
          $ref: '#/components/schemas/Said'
        production:
          anyOf:
          - $ref: '#/components/schemas/Said'
          - type: 'null'
      type: object
      required:
      - prompt
      - suite
      - messages
      - candidate
      - production
      title: Tried
      description: What a `try` job found.
    TryJob:
      properties:
        created_at:
          type: string
          format: date-time
          title: Created At
        id:
          type: string
          title: Id
        kind:
          type: string
          const: try
          title: Kind
        model:
          type: string
          title: Model
        status:
          type: string
          enum:
          - queued
          - running
          - succeeded
          - failed
          - cancelled
          title: Status
        stage:
          anyOf:
          - type: string
          - type: 'null'
          title: Stage
        attempt:
          type: integer
          title: Attempt
        worker:
          anyOf:
          - type: string
          - type: 'null'
          title: Worker
        pack:
          anyOf:
          - type: string
          - type: 'null'
          title: Pack
        dataset:
          anyOf:
          - type: string
          - type: 'null'
          title: Dataset
          description: The digest of what a rollouts job made.
        parent:
          anyOf:
          - type: string
          - type: 'null'
          title: Parent
        report:
          anyOf:
          - type: string
          - type: 'null'
          title: Report
        verdict:
          anyOf:
          - type: string
            enum:
            - SHIP
            - WEAK_PASS
            - FAIL
            - BASELINE
          - type: 'null'
          title: Verdict
        promoted:
          type: boolean
          title: Promoted
        note:
          anyOf:
          - type: string
          - type: 'null'
          title: Note
          description: Why the pack was not promoted, or what an audit did.
        error:
          anyOf:
          - type: string
          - type: 'null'
          title: Error
        request:
          properties:
            prompt:
              type: string
              maxLength: 100000
              minLength: 1
              pattern: ^[^\x00]*$
              title: Prompt
            suite:
              anyOf:
              - type: string
                maxLength: 96
                pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
              - type: 'null'
              title: Suite
              description: Ask as this suite does, with its system prompt and limits. Left out, the gate's first
                suite.
          additionalProperties: false
          type: object
          required:
          - prompt
          title: TryRequest
          description: The job's `pack` answers, and so does production.
        actor:
          type: string
          title: Actor
        finished_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Finished At
      type: object
      required:
      - created_at
      - id
      - kind
      - model
      - status
      - stage
      - attempt
      - pack
      - dataset
      - parent
      - report
      - verdict
      - promoted
      - note
      - error
      - request
      - actor
      - finished_at
      title: TryJob
    Unaudited:
      properties:
        model:
          type: string
          title: Model
        release:
          type: integer
          title: Release
        pack:
          type: string
          title: Pack
        job:
          type: string
          title: Job
        error:
          type: string
          title: Error
      type: object
      required:
      - model
      - release
      - pack
      - job
      - error
      title: Unaudited
    Unfixed:
      properties:
        suite:
          type: string
          title: Suite
        id:
          type: string
          title: Id
        cause:
          type: string
          enum:
          - no_reference
          - failing_reference
          - too_long
          - set_aside
          - not_learnt
          title: Cause
      type: object
      required:
      - suite
      - id
      - cause
      title: Unfixed
      description: A train task that a surgery left out, or whose answer it did not learn token for token.
    Upload:
      properties:
        name:
          type: string
          maxLength: 1000
          minLength: 1
          pattern: ^[^\x00]*$
          title: Name
          description: Where it came from, by which an adapter can later name it as its base.
        files:
          patternProperties:
            ^[^\x00]*$:
              type: string
              pattern: ^[0-9a-f]{64}$
          propertyNames:
            maxLength: 1000
            minLength: 1
          type: object
          maxProperties: 1000
          title: Files
          description: By their paths in the folder. Each was sent to PUT /files/{sha256}.
      additionalProperties: false
      type: object
      required:
      - name
      - files
      title: Upload
    UploadedDataset:
      properties:
        created_at:
          type: string
          format: date-time
          title: Created At
        name:
          type: string
          title: Name
        digest:
          type: string
          title: Digest
        rows:
          type: integer
          title: Rows
        stats:
          anyOf:
          - $ref: '#/components/schemas/ExampleStats'
          - $ref: '#/components/schemas/PreferenceStats'
          - $ref: '#/components/schemas/RolloutStats'
          - $ref: '#/components/schemas/AnswerStats'
          - $ref: '#/components/schemas/CurriculumStats'
          title: Stats
        dry_run:
          type: boolean
          title: Dry Run
        reading:
          $ref: '#/components/schemas/Reading'
      type: object
      required:
      - created_at
      - name
      - digest
      - rows
      - stats
      - dry_run
      - reading
      title: UploadedDataset
    UploadedSuite:
      properties:
        created_at:
          type: string
          format: date-time
          title: Created At
        name:
          type: string
          title: Name
        version:
          type: integer
          title: Version
        grader:
          type: string
          title: Grader
        digest:
          type: string
          title: Digest
        tasks:
          type: integer
          title: Tasks
        holdout:
          type: integer
          title: Holdout
        databases:
          additionalProperties:
            type: string
          type: object
          title: Databases
        options:
          $ref: '#/components/schemas/SuiteOptions'
          description: What it remembers, and its later uploads inherit.
        dry_run:
          type: boolean
          title: Dry Run
        reading:
          $ref: '#/components/schemas/Reading'
        changes:
          $ref: '#/components/schemas/packgate__schemas__responses__data__Changes'
      type: object
      required:
      - created_at
      - name
      - version
      - grader
      - digest
      - tasks
      - holdout
      - databases
      - options
      - dry_run
      - reading
      - changes
      title: UploadedSuite
    User:
      properties:
        type:
          type: string
          const: user
          title: Type
          default: user
        name:
          type: string
          title: Name
        orgs:
          items:
            type: string
          type: array
          title: Orgs
          default: []
        auth:
          $ref: '#/components/schemas/Auth'
      type: object
      required:
      - name
      - auth
      title: User
    ValidationError:
      properties:
        loc:
          items:
            anyOf:
            - type: string
            - type: integer
          type: array
          title: Location
        msg:
          type: string
          title: Message
        type:
          type: string
          title: Error Type
        input:
          title: Input
        ctx:
          type: object
          title: Context
      type: object
      required:
      - loc
      - msg
      - type
      title: ValidationError
    Variant:
      properties:
        created_at:
          type: string
          format: date-time
          title: Created At
        description:
          type: string
          title: Description
          default: ''
        labels:
          additionalProperties:
            type: string
          type: object
          title: Labels
        id:
          type: string
          title: Id
        model:
          type: string
          title: Model
        digest:
          type: string
          title: Digest
        files:
          items:
            $ref: '#/components/schemas/File'
          type: array
          title: Files
        dtype:
          type: string
          title: Dtype
        decoding:
          $ref: '#/components/schemas/Decoding'
        parent:
          anyOf:
          - type: string
          - type: 'null'
          title: Parent
        source:
          anyOf:
          - type: string
          - type: 'null'
          title: Source
        adapter:
          items:
            $ref: '#/components/schemas/File'
          type: array
          title: Adapter
        recipe:
          anyOf:
          - $ref: '#/components/schemas/Recipe'
          - $ref: '#/components/schemas/TrainingRecipe'
          - type: 'null'
          title: Recipe
        dataset:
          anyOf:
          - type: string
          - type: 'null'
          title: Dataset
          description: The digest of what it was trained on.
        versions:
          additionalProperties:
            type: string
          type: object
          title: Versions
        job:
          type: string
          title: Job
        pinned:
          type: boolean
          title: Pinned
        collected_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Collected At
          description: When `packgate gc` removed its weights.
        variant:
          anyOf:
          - type: string
          - type: 'null'
          title: Variant
          description: Its name, if this is a variant of the pack `parent`.
        verdict:
          anyOf:
          - type: string
            enum:
            - SHIP
            - WEAK_PASS
            - FAIL
            - BASELINE
          - type: 'null'
          title: Verdict
          description: Of its newest report.
        served:
          type: boolean
          title: Served
      type: object
      required:
      - created_at
      - id
      - model
      - digest
      - files
      - dtype
      - decoding
      - parent
      - source
      - adapter
      - recipe
      - dataset
      - versions
      - job
      - pinned
      - collected_at
      - verdict
      - served
      title: Variant
    VariantEvent:
      properties:
        type:
          type: string
          enum:
          - variant.promoted
          - variant.rejected
          title: Type
        data:
          $ref: '#/components/schemas/Judged'
      type: object
      required:
      - type
      - data
      title: VariantEvent
      description: A variant is now served with production, or did not pass the gate.
    VariantJob:
      properties:
        created_at:
          type: string
          format: date-time
          title: Created At
        id:
          type: string
          title: Id
        kind:
          type: string
          const: variant
          title: Kind
        model:
          type: string
          title: Model
        status:
          type: string
          enum:
          - queued
          - running
          - succeeded
          - failed
          - cancelled
          title: Status
        stage:
          anyOf:
          - type: string
          - type: 'null'
          title: Stage
        attempt:
          type: integer
          title: Attempt
        worker:
          anyOf:
          - type: string
          - type: 'null'
          title: Worker
        pack:
          anyOf:
          - type: string
          - type: 'null'
          title: Pack
        dataset:
          anyOf:
          - type: string
          - type: 'null'
          title: Dataset
          description: The digest of what a rollouts job made.
        parent:
          anyOf:
          - type: string
          - type: 'null'
          title: Parent
        report:
          anyOf:
          - type: string
          - type: 'null'
          title: Report
        verdict:
          anyOf:
          - type: string
            enum:
            - SHIP
            - WEAK_PASS
            - FAIL
            - BASELINE
          - type: 'null'
          title: Verdict
        promoted:
          type: boolean
          title: Promoted
        note:
          anyOf:
          - type: string
          - type: 'null'
          title: Note
          description: Why the pack was not promoted, or what an audit did.
        error:
          anyOf:
          - type: string
          - type: 'null'
          title: Error
        request:
          properties:
            name:
              type: string
              maxLength: 96
              pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
              title: Name
            source:
              anyOf:
              - type: string
                maxLength: 1000
                minLength: 1
                pattern: ^[^\x00]*$
              - $ref: '#/components/schemas/Upload'
              - type: 'null'
              title: Source
              description: 'An upload, or an absolute path under PACKGATE_IMPORT_ROOTS: a GGUF file, or a quantised
                model''s folder.


                Left out, a worker makes the variant: `lora` by itself, and any other with its converter of that
                name.'
            promote:
              type: boolean
              title: Promote
              default: true
            of:
              type: string
              title: Of
              description: The id of its pack.
          additionalProperties: false
          type: object
          required:
          - name
          - of
          title: VariantRequest
        actor:
          type: string
          title: Actor
        finished_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Finished At
      type: object
      required:
      - created_at
      - id
      - kind
      - model
      - status
      - stage
      - attempt
      - pack
      - dataset
      - parent
      - report
      - verdict
      - promoted
      - note
      - error
      - request
      - actor
      - finished_at
      title: VariantJob
    VariantRule:
      properties:
        runner:
          anyOf:
          - type: string
            maxLength: 96
            pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
          - type: 'null'
          title: Runner
          description: The runner that answers for the variant, and for production's variant of that name.
        required:
          type: boolean
          title: Required
          description: A pack is promoted only together with a passing variant of this name.
          default: false
      additionalProperties: false
      type: object
      title: VariantRule
    Waived:
      properties:
        suite:
          type: string
          title: Suite
        split:
          type: string
          enum:
          - train
          - holdout
          title: Split
        result:
          $ref: '#/components/schemas/TaskResult'
        reason:
          type: string
          title: Reason
        actor:
          type: string
          title: Actor
      type: object
      required:
      - suite
      - split
      - result
      - reason
      - actor
      title: Waived
      description: A lost task that no check counted.
    WaiverRequest:
      properties:
        tasks:
          items:
            type: string
            maxLength: 1000
          type: array
          maxItems: 1000
          minItems: 1
          title: Tasks
          description: The ids of tasks that the pack's report counts as lost.
        suite:
          anyOf:
          - type: string
            maxLength: 96
            pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
          - type: 'null'
          title: Suite
          description: Needed only where lost tasks of two suites share an id.
        reason:
          type: string
          maxLength: 500
          minLength: 1
          pattern: ^[^\x00]*$
          title: Reason
      additionalProperties: false
      type: object
      required:
      - tasks
      - reason
      title: WaiverRequest
    Webhook:
      properties:
        created_at:
          type: string
          format: date-time
          title: Created At
        id:
          type: string
          title: Id
        url:
          type: string
          title: Url
        events:
          items:
            type: string
          type: array
          title: Events
        format:
          type: string
          title: Format
          default: standard
      type: object
      required:
      - created_at
      - id
      - url
      - events
      title: Webhook
    WebhookRequest:
      properties:
        url:
          type: string
          maxLength: 2083
          minLength: 1
          format: uri
          title: Url
        events:
          items:
            type: string
            enum:
            - pack.promoted
            - pack.rolled_back
            - pack.rejected
            - pack.unaudited
            - variant.promoted
            - variant.rejected
            - job.succeeded
            - job.failed
            - job.cancelled
          type: array
          minItems: 1
          title: Events
          default:
          - pack.promoted
          - pack.rolled_back
          - pack.rejected
          - pack.unaudited
          - variant.promoted
          - variant.rejected
          - job.succeeded
          - job.failed
          - job.cancelled
        format:
          type: string
          enum:
          - standard
          - slack
          title: Format
          description: '`slack` sends a readable message, for one of Slack''s incoming webhooks.'
          default: standard
      additionalProperties: false
      type: object
      required:
      - url
      title: WebhookRequest
    WhichModel:
      properties:
        model:
          type: string
          maxLength: 96
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
          title: Model
          default: default
      additionalProperties: false
      type: object
      title: WhichModel
    Worker:
      properties:
        created_at:
          type: string
          format: date-time
          title: Created At
        id:
          type: string
          title: Id
        host:
          type: string
          title: Host
        pid:
          type: integer
          title: Pid
        device:
          anyOf:
          - type: string
          - type: 'null'
          title: Device
        jobs:
          items:
            type: string
          type: array
          title: Jobs
          description: Those that it is running.
      type: object
      required:
      - created_at
      - id
      - host
      - pid
      - device
      - jobs
      title: Worker
    packgate__checks__pairs__Changes:
      properties:
        kept:
          items:
            type: string
          type: array
          title: Kept
        lost:
          items:
            type: string
          type: array
          title: Lost
        fixed:
          items:
            type: string
          type: array
          title: Fixed
        failing:
          items:
            type: string
          type: array
          title: Failing
      type: object
      required:
      - kept
      - lost
      - fixed
      - failing
      title: Changes
      description: Task ids, by whether production and the candidate pass them.
    packgate__schemas__responses__admin__Loop:
      properties:
        created_at:
          type: string
          format: date-time
          title: Created At
        name:
          type: string
          title: Name
        version:
          type: integer
          title: Version
        roles:
          $ref: '#/components/schemas/packgate__schemas__roles__Loop'
      type: object
      required:
      - created_at
      - name
      - version
      - roles
      title: Loop
    packgate__schemas__responses__data__Changes:
      properties:
        added:
          type: integer
          title: Added
          default: 0
        removed:
          type: integer
          title: Removed
          description: Without `append`, all earlier tasks.
          default: 0
        unchanged:
          type: integer
          title: Unchanged
          description: Rows that the suite already had.
          default: 0
        replaced:
          items:
            type: string
          type: array
          title: Replaced
          description: The ids of the tasks that a row has changed.
          default: []
        new_ids:
          additionalProperties:
            type: string
          type: object
          title: New Ids
          description: For a row whose id belongs to a task with another prompt, the id that it got.
          default: {}
      type: object
      title: Changes
      description: What an upload did to the tasks of the version before.
    packgate__schemas__responses__data__Message:
      properties:
        role:
          type: string
          title: Role
        content:
          type: string
          title: Content
        tool_calls:
          items:
            $ref: '#/components/schemas/Call'
          type: array
          title: Tool Calls
          default: []
      type: object
      required:
      - role
      - content
      title: Message
    packgate__schemas__responses__jobs__Message:
      properties:
        role:
          type: string
          title: Role
        content:
          type: string
          title: Content
      type: object
      required:
      - role
      - content
      title: Message
    packgate__schemas__roles__Loop:
      properties:
        planner:
          $ref: '#/components/schemas/Role'
        critics:
          patternProperties:
            ^[A-Za-z0-9][A-Za-z0-9._-]*$:
              $ref: '#/components/schemas/Role'
          propertyNames:
            maxLength: 96
          type: object
          maxProperties: 8
          minProperties: 1
          title: Critics
        fixer:
          $ref: '#/components/schemas/Role'
        skip_fixer_if_it_runs:
          type: boolean
          title: Skip Fixer If It Runs
          default: false
      additionalProperties: false
      type: object
      required:
      - planner
      - critics
      - fixer
      title: Loop
  securitySchemes:
    HTTPBearer:
      type: http
      scheme: bearer
