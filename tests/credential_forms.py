"""Made-up passwords, and the forms in which people paste them. `{}` stands for the password."""

import string

WORDS = [
    "swordfish",
    "sunflower",
    "marigold",
    "butterfly",
    "lightning",
    "dragon",
    "monkey",
    "letmein",
    "pineapple",
    "trombone",
    "Wolverine",
    "Snowball",
    "avalanche",
    "porcupine",
    "cinnamon",
    "football",
]


def generate_random_password(generator):
    alphabet = string.ascii_letters + string.digits
    characters = generator.choices(alphabet, k=generator.randint(9, 20))
    characters.insert(generator.randint(2, 8), generator.choice("0123456789!#%@"))
    return "".join(characters)


GENERATORS = {
    "plain word": lambda generator: generator.choice(WORDS),
    "word and digits": lambda generator: f"{generator.choice(WORDS)}{generator.randint(1, 2030)}",
    "random": generate_random_password,
}

DEVELOPMENT_FORMS = (
    "DB_PASSWORD={}",
    "export SMTP_PASS={}",
    "PGPASSWORD={} psql -h db.internal",
    "docker run -e MYSQL_ROOT_PASSWORD={} mysql",
    "JWT_SECRET={}",
    "db.password: {}",
    "password = {}",
    "user: bob, password: {}, port: 5432",
    "- **Password:** `{}`",
    "The admin password is {}.",
    "Server=db;User Id=app;Password={};Encrypt=true",
    "mysql -u root -p{} shop",
    "mysqldump -h db \\\n  -p'{}' shop",
    "mysql --password={} shop",
    "curl -u deploy:{} https://ci.internal/job",
    "curl -s --user 'deploy:{}' https://ci.internal",
    "redis-cli -h cache -a {} ping",
    "sshpass -p '{}' ssh deploy@host",
    "mongosh -u app -p {}",
    "docker login -u bot -p {} registry.internal",
    "sqlcmd -S db -U sa -P {}",
    "ldapsearch -D cn=admin -w {}",
    "htpasswd -b users bob {}",
    "keytool -list -storepass {}",
    "openssl rsa -passin pass:{}",
    "echo 'bob:{}' | chpasswd",
    "requirepass {}",
    "CREATE USER app IDENTIFIED BY '{}';",
    "ALTER ROLE app WITH PASSWORD '{}';",
    "machine git.internal login bob password {}",
    "<password>{}</password>",
    "postgres://app:{}@localhost/shop",
    "| password | {} |",
    "| Host | User | Password |\n|---|---|---|\n| db | app | `{}` |",
    "| Host | Passwort |\n|---|---|\n| db | {} |",
    "Passwort: {}",
    "Das Passwort für die Datenbank lautet {}.",
    "Mot de passe : {}",
    "Contraseña: {}",
    "Пароль: {}",
    "数据库密码\uff1a{}",
    "パスワードは {}",
)

# Written after the detector. On the first run, when they were unseen, it found 420 plain words, 460
# words with digits and 458 random passwords, of 600 each. Five forms were added to it since.
VALIDATION_FORMS = (
    "    - REDIS_PASSWORD={}",
    "ENV ADMIN_PASSWORD {}",
    "spring.datasource.password={}",
    "$env:DB_PASSWORD = '{}'",
    "define('DB_PASSWORD', '{}');",
    "jdbc:mysql://db/shop?user=app&password={}&ssl=true",
    "psql 'host=db user=app password={} dbname=shop'",
    "kubectl create secret generic db --from-literal=password={}",
    "helm install db ./chart --set auth.rootPassword={} --wait",
    "wget --user=bob --password={} https://files.internal/a.zip",
    "mariadb-dump --all-databases -uroot -p{} > all.sql",
    "ssh db1 'mysql -uapp -p{} -e \"select 1\"'",
    'curl -X POST -H "Accept: text/plain" -u "ci:{}" https://ci.internal',
    "Run `redis-cli -p 6380 -a {}` first.",
    "sshpass -p{} scp build.tar deploy@host:",
    "lftp -u bob,{} ftp.internal",
    "rabbitmqctl add_user app {}",
    "net use Z: \\\\files\\share /user:bob {}",
    "Log in with admin / {}",
    "Wi-Fi password: {} (guest network)",
    "pw: {}",
    "The staging password is {}, ask before changing it.",
    "I changed the root password to {} yesterday.",
    "| Service | Login | Password | Notes |\n| :-- | :-- | :-- | :-- |\n| CRM | ops | {} | EU |",
    "| **SMTP password** | `{}` |",
    "Kennwort = {}",
    "A senha do banco é {}.",
    "Het wachtwoord is {}",
    "Hasło do bazy: {}",
    "비밀번호: {}",
)
