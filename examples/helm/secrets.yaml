password: ENC[AES256_GCM,data:BBA9IVgZ32LIhg/hfQ==,iv:+TbT3wBkCIRTZ19XfInQJeqH0VqiwJ07Gbj7T02kCWE=,tag:8dSn7XqqarUHD8tqUpg2AA==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBycHdOY29iSm1ZbjlWeFlK
            WlZSNUFNUnpmNEYyUTJkWEJNaGZzcWdNUmtnClNsZStEOEVvVWVTNDZ0NUdQZjUr
            VDk1ZWtEUVhWV2RNN2U4ZHlRSldveDAKLS0tIHZ5Y2JsVGg1Yi9SbTV6dURONW5M
            N0xQdXVBaVI5T1haTFVXTnplNWt2VGcKgQbFUXhvuSSSo5QWyoEMuXt6dAuAU9js
            /Km83/0JGC60P4HSCH2aA4xyn3z3ZlnrUuxcz4UDyTfpcGTtP7i16A==
            -----END AGE ENCRYPTED FILE-----
          recipient: age16llywhdgwgtrpqw3vzvjanmse30qwrl94kjsrmp5cmcnl2hqw9gslweuw9
    lastmodified: "2026-12-25T06:43:07Z"
    mac: ENC[AES256_GCM,data:9uDE1y5O3u3JvojEt0OiUUtmMTyfZ/ZXoPOTeTWoQ8EVfVxtzfITo+xMadeNdvctrYA0yoDeJXZLahJ4roawYBOTd9rOWTI9dNTgshHnr/f4p9hK9G54gU6r/el4PlnRb5nT+mFjlQ9vDMoitziY0vukP3FzQ389UsCG0Kgti2I=,iv:Cdd+UNGhI/h9uDZyEQvxiMrg6aTCvxBTKsGazfHYo3U=,tag:OondwV7Kq39vnSIzlKFFMg==,type:str]
    unencrypted_suffix: _unencrypted
    version: 3.13.1
