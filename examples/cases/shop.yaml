# luff test -f examples/shop examples/cases/shop.yaml
defaults:
  from: shop/storefront
cases:
  - name: a tenth of the catalog's traffic tries the canary
    url: http://catalog/items
    expect:
      destinations:
        - { host: catalog, subset: stable, weight: 90 }
        - { host: catalog, subset: canary, weight: 10 }

  - name: whoever opts in always gets the canary
    url: http://catalog/items
    headers: { x-canary: always }
    expect:
      destinations: [{ host: catalog, subset: canary }]
      by: VirtualService/catalog

  - name: the storefront reaches the checkout
    url: grpc://checkout:50051/shop.Checkout/Pay
    expect: allowed

  - name: the storefront cannot reach the database
    url: tcp://stock-db:5432
    expect: no-route
