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
      parameters:
      - name: model
        in: query
        schema:
          default: default
          title: Model
          type: string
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
                $ref: '#/components/schemas/Job'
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
            application/json: {}
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '206':
          content:
            application/json: {}
          description: A range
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
                additionalProperties:
                  type: string
                type: object
                title: Response Health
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
                additionalProperties:
                  type: string
                type: object
                title: Response Readiness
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
      description: Make a suite, or its next version. A suite that a gate names needs `admin`.
      operationId: upload_suite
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
              $ref: '#/components/schemas/SuiteForm'
      responses:
        '201':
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
                $ref: '#/components/schemas/Dataset'
        4XX:
          description: A problem
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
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
  /models/{name}:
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
      description: Which of these the store lacks.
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
                $ref: '#/components/schemas/Job'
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
                $ref: '#/components/schemas/Job'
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
                $ref: '#/components/schemas/Job'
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
                $ref: '#/components/schemas/Job'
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
              $ref: '#/components/schemas/RecheckRequest'
      responses:
        '202':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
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
                $ref: '#/components/schemas/Page_Job_'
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
                $ref: '#/components/schemas/Job'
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
                $ref: '#/components/schemas/Job'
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
  /hub/api/models/{owner}/{model}:
    get:
      tags:
      - hub
      summary: Hub Model
      operationId: hub_model
      security:
      - HTTPBearer:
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
                type: object
                additionalProperties: true
                title: Response Hub Model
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
                type: object
                additionalProperties: true
                title: Response Hub Revision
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
      operationId: hub_tree
      security:
      - HTTPBearer:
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
                  type: object
                  additionalProperties: true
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
                  type: object
                  additionalProperties: true
                title: Response Hub Folder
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
components:
  schemas:
    Anchors:
      properties:
        suite:
          type: string
          maxLength: 96
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
          title: Suite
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
          additionalProperties: true
          type: object
          title: Detail
      type: object
      required:
      - created_at
      - actor
      - action
      - subject
      - detail
      title: Change
    Compare:
      properties:
        suite:
          type: string
          maxLength: 96
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
          title: Suite
        when:
          type: string
          enum:
          - before
          - after
          title: When
          description: '`after` makes it an audit, which runs after promotion and can roll it back.'
          default: before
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
          additionalProperties: true
          type: object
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
            pattern: ^[^=]+=.+$
          type: array
          maxItems: 50
          title: Columns
          description: 'Such as `prompt=question`: the field, and the file''s column that holds it.'
          default: []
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
      additionalProperties: false
      type: object
      title: Decoding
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
          description: It is never shown again.
        max_tokens:
          type: integer
          maximum: 100000.0
          minimum: 1.0
          title: Max Tokens
          default: 512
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
        suite:
          type: string
          maxLength: 96
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
          title: Suite
        when:
          type: string
          enum:
          - before
          - after
          title: When
          description: '`after` makes it an audit, which runs after promotion and can roll it back.'
          default: before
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
            discriminator:
              propertyName: type
              mapping:
                anchors: '#/components/schemas/Anchors'
                compare: '#/components/schemas/Compare'
                floor: '#/components/schemas/Floor'
          type: array
          maxItems: 200
          title: Checks
      additionalProperties: false
      type: object
      required:
      - checks
      title: GateConfig
      description: A gate.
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
    Job:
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
          additionalProperties: true
          type: object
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
      title: Job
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
    Pack:
      properties:
        created_at:
          type: string
          format: date-time
          title: Created At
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
          - additionalProperties: true
            type: object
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
    Page_Job_:
      properties:
        items:
          items:
            $ref: '#/components/schemas/Job'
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
      title: Page[Job]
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
          - additionalProperties: true
            type: object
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
    RecheckRequest:
      properties:
        model:
          type: string
          maxLength: 96
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
          title: Model
          default: default
      additionalProperties: false
      type: object
      title: RecheckRequest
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
          description: Nudge production's distribution until each wanted token leads by this much. 0 is cross-entropy.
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
      description: A surgery's.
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
        digest:
          type: string
          title: Digest
        production:
          anyOf:
          - type: string
          - type: 'null'
          title: Production
        runtime:
          additionalProperties:
            type: string
          type: object
          title: Runtime
        checks:
          items:
            additionalProperties: true
            type: object
          type: array
          title: Checks
        loops:
          additionalProperties:
            $ref: '#/components/schemas/packgate__schemas__roles__Loop'
          type: object
          title: Loops
          description: Each loop as it ran, with its other roles pinned.
        holdout:
          additionalProperties:
            type: integer
          type: object
          title: Holdout
        notes:
          items:
            type: string
          type: array
          title: Notes
        next:
          anyOf:
          - additionalProperties: true
            type: object
          - type: 'null'
          title: Next
          description: 'The next thing to try: `{why, method, path, body}`.'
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
      - digest
      - production
      - runtime
      - checks
      - loops
      - holdout
      - notes
      - next
      title: Report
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
            pattern: ^[^=]+=.+$
          type: array
          maxItems: 50
          title: Columns
          description: 'Such as `prompt=question`: the field, and the file''s column that holds it.'
          default: []
        grader:
          anyOf:
          - type: string
          - type: 'null'
          title: Grader
          description: May be left out for a suite that exists.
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
      additionalProperties: false
      type: object
      required:
      - name
      - file
      title: SuiteForm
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
            - read
            - submit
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
            - pack.rejected
            - pack.rolled_back
            - job.succeeded
            - job.failed
            - job.cancelled
          type: array
          minItems: 1
          title: Events
          default:
          - pack.promoted
          - pack.rejected
          - pack.rolled_back
          - job.succeeded
          - job.failed
          - job.cancelled
      additionalProperties: false
      type: object
      required:
      - url
      title: WebhookRequest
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
