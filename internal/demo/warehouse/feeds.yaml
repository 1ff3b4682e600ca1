# Try: bergfs ls WAREHOUSE --feeds feeds.yaml billing/current
feeds:
  # A file for each day, in the shape that an old loader asks for.
  billing:
    table: shop.orders
    select: order_id as ORDER_NO, ordered_at, price
    order: order_id
    split: ordered_at_day
    as: {format: csv, delimiter: "|", eol: crlf, header: false, timestamp: "%Y%m%d%H%M%S"}
    file: ORDERS_{split:%Y%m%d}.txt

  # What changed since the last load. The demo's commits are long past, so it keeps them all.
  replica:
    table: shop.orders
    key: order_id
    history: forever

  # A partner sees its own product, and not who bought it.
  partner:
    table: shop.orders
    select: "*, -customer_id"
    where: product = 'grinder'
    order: order_id
    key: order_id
