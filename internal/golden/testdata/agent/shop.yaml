openapi: 3.0.3
info: {title: Shop, version: "1"}
servers: [{url: "http://shop.test"}]
paths:
  /orders/{id}:
    get:
      operationId: getOrder
      summary: Read an order
      parameters: [&id {name: id, in: path, required: true, schema: {type: integer}}]
      responses: &ok {"200": {description: Done}}
  /orders/{id}/refund:
    post:
      operationId: refundOrder
      summary: Refund an order
      parameters: [*id]
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, required: [amount], properties: {amount: {type: integer}}}
      responses: *ok
  /orders/{id}/cancel:
    post: {operationId: cancelOrder, summary: Cancel an order, parameters: [*id], responses: *ok}
  /documents:
    post:
      operationId: uploadDocument
      summary: Upload a document
      requestBody:
        required: true
        content:
          multipart/form-data:
            schema: {type: object, required: [file], properties: {file: {type: string, format: binary}}}
      responses: *ok
  /weather:
    get: {operationId: getWeather, summary: Forecast rain at the warehouse, responses: *ok}
  /staff:
    get: {operationId: listStaff, summary: List employees and their shifts, responses: *ok}
  /parcels:
    get: {operationId: listParcels, summary: List parcels on the road, responses: *ok}
  /catalogue:
    get: {operationId: getCatalogue, summary: Download every product, responses: *ok}
