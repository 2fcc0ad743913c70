# luff test -f examples/payments examples/cases/payments.yaml
defaults:
  from: pay/web
cases:
  - name: the site may charge a card, over mutual TLS
    method: POST
    url: http://payments/charge
    expect: { verdict: allowed, mtls: true }

  - name: a refund needs a support agent's token
    method: POST
    url: http://payments/refund
    claims: { iss: https://login.pay.example, sub: ann, role: support }
    expect: allowed

  - name: a customer cannot refund
    method: POST
    url: http://payments/refund
    claims: { iss: https://login.pay.example, sub: bob, role: customer }
    expect: { verdict: denied, status: 403 }

  - name: reports can read the ledger
    from: pay/reports
    url: http://payments/ledger/2030
    expect: allowed

  - name: reports can move no money
    from: pay/reports
    method: [POST, PUT]
    url: [http://payments/charge, http://payments/refund]
    expect: denied

  - name: plaintext is refused
    from: outside
    url: http://payments.pay.svc.cluster.local/ledger/2030
    expect: { verdict: denied, by: PeerAuthentication/default }

  - name: the gateway leads to the site
    from: outside
    via: pay/edge
    url: http://pay.example/cart
    expect:
      destinations: [{ host: web.pay, mtls: true }]

  - name: old links still work
    from: outside
    via: pay/edge
    url: http://pay.example/basket/7
    expect: { status: 301, location: http://pay.example/cart/7 }
