apiVersion: v1
kind: Secret
metadata:
    name: database
stringData:
    password: ENC[AES256_GCM,data:uiDg/pY4G0o61j2HDjyRa19IvHOkdCfkL8QQCA==,iv:5ytchJnxQ62ik4wvexUk0DzJmH+I/w/3pBZfjmpH7r4=,tag:NfgmU4nN7n8oeQ103Lu0PQ==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBmdlEzaXFnZnB0WWpzRCtr
            NnM1Y0JBWUMvTFkwUnZNZ2E3S3JqUTJveVY0CjFBU3pMWWNOR0dYUUtjazluQkox
            VlJIeTJsR21GQ3J5SU5YNlJvUWlKWmMKLS0tIHJFdFlWUmk4TlFsWFRERGRQeFhs
            S2k4RVdpMW04RktGNTkwTUlJSExyU2cKsRWtfC+qDlCaU55r3BQwuLw1KcmiNbNV
            OjCqlhLkqoKDerizI6zcrwqcmiwsawIaVZ1Dce4N0H+dB2fop5M1JQ==
            -----END AGE ENCRYPTED FILE-----
          recipient: age16llywhdgwgtrpqw3vzvjanmse30qwrl94kjsrmp5cmcnl2hqw9gslweuw9
    encrypted_regex: ^(data|stringData)$
    lastmodified: "2026-12-25T06:54:45Z"
    mac: ENC[AES256_GCM,data:MEafB07LjG/AP0a0swmtXeGquIqUeNGmx1gn2c+4+8v7HgfwfVdukt+u0WV1eB4z0XKW5SDJOaSPP6GLEybfvLhNeezK+634Fa9R52uhFQO8kQ4cBMggZ6W7huK4LsZ4sowPDfxnNWBlhMF6ijp5mA74ZxO2fePtMrm2N87Kzq0=,iv:IGtqD9rGP2GZyX4YIFpa8yTfGfjjt+UI8UwATQzfO+g=,tag:glROBzN+QvXpDo0X6XXSkg==,type:str]
    version: 3.13.1
