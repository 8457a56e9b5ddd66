swagger: "2.0"
host: api.example
basePath: /v1
schemes: [https]
securityDefinitions: {basic: {type: basic}}
x-id: &id {name: id, in: path, type: string}
paths:
  /pets/{id}.json?beta=true:
    post:
      description: |
        Adds a <b>pet</b>.
      consumes: [application/x-www-form-urlencoded]
      parameters: [*id, {name: q, in: formData, type: array, collectionFormat: pipes, items: {type: string}}]
    put:
      parameters:
        - {<<: *id, required: true}
        - {name: pet, in: body, schema: {$ref: "#/definitions/Pet"}}
definitions:
  Pet: {properties: {q: {$ref: "#/definitions/Pet"}}}
