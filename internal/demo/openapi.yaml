openapi: 3.1.0
info:
  title: The errand demo shop
  version: "1"
  description: >-
    A pretend shop with one customer, who is already signed in. Prices are whole
    dollars, and no real money moves. To buy, add a product's variant to the
    cart, place the order, then pay for it.
servers:
  - url: /
paths:
  /categories:
    get:
      operationId: listCategories
      summary: List the categories
      responses:
        "200":
          description: The categories
          content:
            application/json:
              schema:
                type: array
                items:
                  type: object
                  properties:
                    category: {type: string}
                    products: {type: integer}
  /products:
    get:
      operationId: listProducts
      summary: Show or search products
      description: Find and browse the laptops, phones, headphones and accessories for sale, cheapest or most expensive first.
      parameters:
        - {name: category, in: query, schema: {type: string, enum: [laptops, phones, headphones, accessories]}}
        - {name: query, in: query, description: Words to look for, schema: {type: string}}
        - {name: sort, in: query, schema: {type: string, enum: [name, cheapest, most_expensive]}}
        - {name: page, in: query, schema: {type: integer, minimum: 1}}
      responses:
        "200":
          description: Up to ten products
          content:
            application/json:
              schema:
                type: object
                properties:
                  products: {type: array, items: {$ref: "#/components/schemas/Listing"}}
                  total: {type: integer}
                  next_page: {type: integer, description: Absent on the last page}
        default: {$ref: "#/components/responses/Error"}
  /products/{product_id}:
    get:
      operationId: getProduct
      summary: Show a product's details and variants
      description: Gives each variant's id, price and stock.
      parameters: [$ref: "#/components/parameters/product_id"]
      responses:
        "200":
          description: The product
          content: {application/json: {schema: {$ref: "#/components/schemas/Product"}}}
        default: {$ref: "#/components/responses/Error"}
  /variants/{variant_id}:
    get:
      operationId: getVariant
      summary: Check a variant's price and stock
      parameters: [$ref: "#/components/parameters/variant_id"]
      responses:
        "200":
          description: The variant
          content: {application/json: {schema: {$ref: "#/components/schemas/Variant"}}}
        default: {$ref: "#/components/responses/Error"}
  /cart:
    get:
      operationId: getCart
      summary: Show the cart
      responses:
        "200": {$ref: "#/components/responses/Cart"}
    delete:
      operationId: clearCart
      summary: Empty the cart
      responses:
        "200": {$ref: "#/components/responses/Cart"}
  /cart/items:
    post:
      operationId: addToCart
      summary: Add an item to the cart
      description: The first step to buy something.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [variant_id]
              properties:
                variant_id: {type: string, description: "One of a product's variant_ids, such as wren-8"}
                quantity: {type: integer, minimum: 1, default: 1}
      responses:
        "200": {$ref: "#/components/responses/Cart"}
        default: {$ref: "#/components/responses/Error"}
  /cart/items/{variant_id}:
    parameters: [$ref: "#/components/parameters/variant_id"]
    put:
      operationId: setQuantity
      summary: Change the quantity of a cart item
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [quantity]
              properties:
                quantity: {type: integer, minimum: 1}
      responses:
        "200": {$ref: "#/components/responses/Cart"}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: removeFromCart
      summary: Remove an item from the cart
      responses:
        "200": {$ref: "#/components/responses/Cart"}
        default: {$ref: "#/components/responses/Error"}
  /coupons:
    get:
      operationId: listCoupons
      summary: List discount coupons
      responses:
        "200":
          description: The coupons
          content:
            application/json:
              schema:
                type: array
                items:
                  type: object
                  properties:
                    code: {type: string}
                    discount: {type: integer}
                    minimum_spend: {type: integer}
  /cart/coupon:
    put:
      operationId: applyCoupon
      summary: Apply a discount coupon
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [code]
              properties:
                code: {type: string}
      responses:
        "200": {$ref: "#/components/responses/Cart"}
        default: {$ref: "#/components/responses/Error"}
  /account:
    get:
      operationId: getAccount
      summary: Show the account and its store credit balance
      responses:
        "200":
          description: The account
          content:
            application/json:
              schema:
                type: object
                properties:
                  name: {type: string}
                  credit: {type: integer}
  /addresses:
    get:
      operationId: listAddresses
      summary: List shipping addresses
      responses:
        "200": {$ref: "#/components/responses/Addresses"}
    post:
      operationId: addAddress
      summary: Add a shipping address
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [street, city]
              properties:
                street: {type: string}
                city: {type: string}
      responses:
        "201":
          description: The new address
          content: {application/json: {schema: {$ref: "#/components/schemas/Address"}}}
        default: {$ref: "#/components/responses/Error"}
  /addresses/{address_id}:
    delete:
      operationId: deleteAddress
      summary: Delete a shipping address
      parameters:
        - {name: address_id, in: path, required: true, schema: {type: string}}
      responses:
        "200": {$ref: "#/components/responses/Addresses"}
        default: {$ref: "#/components/responses/Error"}
  /orders:
    get:
      operationId: listOrders
      summary: List past orders
      parameters:
        - {name: status, in: query, schema: {$ref: "#/components/schemas/Status"}}
      responses:
        "200":
          description: The orders, oldest first
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Order"}}}}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: placeOrder
      summary: Place the order
      description: "Checkout: buy what is in the cart. The order is then unpaid."
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                address_id: {type: string, description: Defaults to the first address}
      responses:
        "201": {$ref: "#/components/responses/Order"}
        default: {$ref: "#/components/responses/Error"}
  /orders/{order_id}:
    get:
      operationId: getOrder
      summary: Show an order and its status
      parameters: [$ref: "#/components/parameters/order_id"]
      responses:
        "200": {$ref: "#/components/responses/Order"}
        default: {$ref: "#/components/responses/Error"}
  /orders/{order_id}/payment:
    post:
      operationId: payOrder
      summary: Pay for an order
      parameters: [$ref: "#/components/parameters/order_id"]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                method: {type: string, enum: [saved_card, store_credit], default: saved_card}
      responses:
        "200": {$ref: "#/components/responses/Order"}
        default: {$ref: "#/components/responses/Error"}
  /orders/{order_id}/cancel:
    post:
      operationId: cancelOrder
      summary: Cancel an unpaid order
      parameters: [$ref: "#/components/parameters/order_id"]
      responses:
        "200": {$ref: "#/components/responses/Order"}
        default: {$ref: "#/components/responses/Error"}
  /orders/{order_id}/refund:
    post:
      operationId: refundOrder
      summary: Return a paid order for a refund
      parameters: [$ref: "#/components/parameters/order_id"]
      responses:
        "200": {$ref: "#/components/responses/Order"}
        default: {$ref: "#/components/responses/Error"}
  /products/{product_id}/reviews:
    parameters: [$ref: "#/components/parameters/product_id"]
    get:
      operationId: listReviews
      summary: Read a product's reviews
      responses:
        "200": {$ref: "#/components/responses/Reviews"}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: addReview
      summary: Write a review, with a photo
      description: Only for a product that was paid for.
      requestBody:
        required: true
        content:
          multipart/form-data:
            schema:
              type: object
              required: [rating]
              properties:
                rating: {type: integer, minimum: 1, maximum: 5}
                text: {type: string}
                photo: {type: string, format: binary, description: "PNG, JPEG, GIF or WebP, up to 10 MiB"}
      responses:
        "201":
          description: The new review
          content: {application/json: {schema: {$ref: "#/components/schemas/Review"}}}
        default: {$ref: "#/components/responses/Error"}
  /reviews/{review_id}:
    delete:
      operationId: deleteReview
      summary: Delete a review
      parameters: [$ref: "#/components/parameters/review_id"]
      responses:
        "200": {$ref: "#/components/responses/Reviews"}
        default: {$ref: "#/components/responses/Error"}
  /reviews/{review_id}/photo:
    get:
      operationId: getReviewPhoto
      summary: Download a review's photo
      parameters: [$ref: "#/components/parameters/review_id"]
      responses:
        "200":
          description: The picture, as it was uploaded
          content: {image/*: {}}
        default: {$ref: "#/components/responses/Error"}
  /wishlist:
    get:
      operationId: listWishes
      summary: Show the wishlist
      responses:
        "200":
          description: Every wish
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Wish"}}}}
  /wishlist/{wish_id}:
    parameters:
      - {name: wish_id, in: path, required: true, schema: {type: string}}
    get:
      operationId: getWish
      summary: Show a wish
      responses:
        "200": {$ref: "#/components/responses/Wish"}
        default: {$ref: "#/components/responses/Error"}
    patch:
      operationId: editWish
      summary: Edit a wish
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                alert_at: {type: integer, minimum: 1, description: The price alert}
                archived: {type: boolean}
      responses:
        "200": {$ref: "#/components/responses/Wish"}
        default: {$ref: "#/components/responses/Error"}
components:
  parameters:
    product_id: {name: product_id, in: path, required: true, schema: {type: string}}
    variant_id: {name: variant_id, in: path, required: true, schema: {type: string}}
    order_id: {name: order_id, in: path, required: true, description: Such as o1, schema: {type: string}}
    review_id: {name: review_id, in: path, required: true, schema: {type: string}}
  responses:
    Cart:
      description: The cart as it now is
      content: {application/json: {schema: {$ref: "#/components/schemas/Cart"}}}
    Order:
      description: The order as it now is
      content: {application/json: {schema: {$ref: "#/components/schemas/Order"}}}
    Addresses:
      description: The saved addresses
      content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Address"}}}}
    Reviews:
      description: The product's reviews
      content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Review"}}}}
    Wish:
      description: The wish as it now is
      content: {application/json: {schema: {$ref: "#/components/schemas/Wish"}}}
    Error:
      description: Why the request was refused, and what to do instead. Nothing has changed.
      content:
        application/json:
          schema:
            type: object
            properties:
              error: {type: string}
  schemas:
    Listing:
      type: object
      properties:
        product_id: {type: string}
        name: {type: string}
        category: {type: string}
        min_price: {type: integer}
        max_price: {type: integer}
        variant_ids: {type: array, items: {type: string}, description: Cheapest first}
    Product:
      type: object
      properties:
        product_id: {type: string}
        name: {type: string}
        category: {type: string}
        description: {type: string}
        variants: {type: array, items: {$ref: "#/components/schemas/Variant"}}
    Variant:
      type: object
      properties:
        variant_id: {type: string}
        name: {type: string}
        price: {type: integer}
        stock: {type: integer}
    Item:
      type: object
      properties:
        variant_id: {type: string}
        name: {type: string}
        price: {type: integer, description: For one}
        quantity: {type: integer}
    Cart:
      type: object
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Item"}}
        coupon: {type: string}
        discount: {type: integer}
        total: {type: integer}
    Address:
      type: object
      properties:
        address_id: {type: string}
        street: {type: string}
        city: {type: string}
    Status: {type: string, enum: [unpaid, paid, cancelled, refunded]}
    Order:
      type: object
      properties:
        order_id: {type: string}
        status: {$ref: "#/components/schemas/Status"}
        ship_to: {type: string}
        paid_with: {type: string}
        items: {type: array, items: {$ref: "#/components/schemas/Item"}}
        coupon: {type: string}
        discount: {type: integer}
        total: {type: integer}
    Review:
      type: object
      properties:
        review_id: {type: string}
        product_id: {type: string}
        rating: {type: integer}
        text: {type: string}
        has_photo: {type: boolean}
    Wish:
      type: object
      properties:
        wish_id: {type: string}
        name: {type: string}
        category: {type: string}
        price: {type: integer}
        stock: {type: integer}
        alert_at: {type: integer}
        archived: {type: boolean}
