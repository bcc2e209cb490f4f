apiVersion: v1
kind: Secret
metadata:
    name: database
stringData:
    password: ENC[AES256_GCM,data:YKwahfY7CrEuWxccNg==,iv:ihp1bGp5KEHs+R1mBo1sfwYQyO56GIHSwz4zxklkWOA=,tag:J1CkBWI0A/+4aPI82TbjUg==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBTQ0NLdUZQdS9RU25mVTJ4
            d1pzSWYrUisrcFUvdzFPQitGekY0TFhOUHhRCkk4MVA3WU1OOElzRmtrOE90M1ph
            WnFxZy9qSVIyN0NhR2gwWXFvMlZVbFEKLS0tIHJOVm0wSUNTNkQ0SzJSSktJcXpa
            cWJpaXpvS0luT2gzUnZZMTBoUklubnMKH2ItgtwwGmvuOAfe0X6wVrRKFYup0DK7
            Zrc9qJO8RCSfQU+qoMu6zLWbMcil8xhZIKb5Xo58njxX9MiA3IK/3Q==
            -----END AGE ENCRYPTED FILE-----
          recipient: age16llywhdgwgtrpqw3vzvjanmse30qwrl94kjsrmp5cmcnl2hqw9gslweuw9
    encrypted_regex: ^(data|stringData)$
    lastmodified: "2026-12-25T06:43:07Z"
    mac: ENC[AES256_GCM,data:4QMoTpbkm8evKt1/X+3gGREpRMOTPQWK6sBHh3fJKhFRlpv20M80JNx+g8EivCp3zD9JQs7r+iBxPI8vfv0ZwIrB4/WUi09A2FdVV7aQWuaRrZyJh2Xisa9eKKuJ6X98tHNg07F05gBt0UZ14oJZRyjYY1xANT4lU2gKRjQm4Jc=,iv:BjlD9l7CFX7ncV3W7B1eqj9PNGO86LDn5wxL8YetPyI=,tag:smQT21Z3uTpTKtAhEWMdLA==,type:str]
    version: 3.13.1
