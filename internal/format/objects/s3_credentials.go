package objects

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/minio/minio-go/v7/pkg/credentials"
	"gopkg.in/ini.v1"
)

// findCredentials returns the keys in the AWS variables, or else those of a profile. It is anonymous only if asked to
// be, or if nothing names any keys. It never asks an instance metadata service.
func findCredentials() (*credentials.Credentials, error) {
	anonymous := credentials.NewStatic("", "", "", credentials.SignatureAnonymous)
	if slices.Contains([]string{"yes", "true", "1"}, strings.ToLower(os.Getenv("AWS_NO_SIGN_REQUEST"))) {
		return anonymous, nil
	}
	if variables, _ := (&credentials.EnvAWS{}).RetrieveWithCredContext(nil); variables.AccessKeyID != "" {
		if variables.SecretAccessKey == "" {
			return nil, errors.New("AWS_ACCESS_KEY_ID is set, and AWS_SECRET_ACCESS_KEY is not; set both or neither")
		}
		return credentials.NewEnvAWS(), nil
	}
	named := os.Getenv("AWS_PROFILE")
	p := &profile{name: cmp.Or(named, "default")}
	settings, found, err := p.settings()
	switch {
	case err != nil:
		return nil, p.explain(err)
	case named == "" && !slices.ContainsFunc(settings, namesKeys):
		return anonymous, nil
	case !found:
		return nil, p.explain(fmt.Errorf("it is in neither %s nor %s", configFile(), credentialsFile()))
	case slices.Contains(settings, "role_arn") && !slices.Contains(settings, "aws_access_key_id") && !slices.Contains(settings, "credential_process"):
		return nil, p.explain(errors.New("it assumes a role, which is not supported (aws configure export-credentials prints its keys)"))
	}
	keys := credentials.New(p)
	_, err = keys.GetWithContext(nil)
	return keys, err
}

// namesKeys reports whether a profile's setting says where keys come from.
func namesKeys(setting string) bool {
	return strings.HasPrefix(setting, "sso_") ||
		slices.Contains([]string{"aws_access_key_id", "aws_secret_access_key", "credential_process", "role_arn"}, setting)
}

func configFile() string      { return sharedFile("AWS_CONFIG_FILE", "config") }
func credentialsFile() string { return sharedFile("AWS_SHARED_CREDENTIALS_FILE", "credentials") }

func sharedFile(variable, name string) string {
	if home, err := os.UserHomeDir(); err == nil && os.Getenv(variable) == "" {
		return filepath.Join(home, ".aws", name)
	}
	return os.Getenv(variable)
}

// profile provides the keys of a profile in the shared files. The library's own chain of providers would drop its
// errors, and go on without keys.
type profile struct {
	name    string
	expires time.Time
}

// profileLife is how long keys that give no end of their own are used before the files are read again.
const profileLife = time.Minute

// settings returns the names of the profile's settings, and whether either file has it.
func (p *profile) settings() (names []string, found bool, err error) {
	for _, path := range []string{configFile(), credentialsFile()} {
		text, err := os.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, false, err
		}
		file, err := ini.Load(text)
		if err != nil { // the parser's message quotes the line, which may be a secret
			return nil, false, fmt.Errorf("%s has a line that is neither [NAME] nor NAME = VALUE", path)
		}
		for _, title := range []string{p.name, "profile " + p.name} {
			if section, err := file.GetSection(title); err == nil {
				names, found = append(names, section.KeyStrings()...), true
			}
		}
	}
	return names, found, nil
}

func (p *profile) explain(err error) error {
	return fmt.Errorf("reading the AWS profile %q: %w; mend it, set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, "+
		"or set AWS_NO_SIGN_REQUEST=yes for a public bucket", p.name, err)
}

func (p *profile) RetrieveWithCredContext(cc *credentials.CredContext) (credentials.Value, error) {
	if _, _, err := p.settings(); err != nil {
		return credentials.Value{}, p.explain(err)
	}
	keys, err := (&credentials.FileAWSCredentials{Profile: p.name}).RetrieveWithCredContext(cc)
	if err == nil && (keys.AccessKeyID == "" || keys.SecretAccessKey == "") {
		err = errors.New("it gives no key and secret")
	}
	if err != nil {
		return credentials.Value{}, p.explain(err)
	}
	if p.expires = time.Now().Add(profileLife); !keys.Expiration.IsZero() {
		p.expires = time.Now().Add(time.Until(keys.Expiration) / 2)
	}
	return keys, nil
}

func (p *profile) Retrieve() (credentials.Value, error) { return p.RetrieveWithCredContext(nil) }

func (p *profile) IsExpired() bool { return !time.Now().Before(p.expires) }
